/*
 * A struct's descriptor has an array of fields, each a pointer to its name, a pointer to its type
 * and its offset. A name is a byte of flags, a varint length and the text. An array is found by the
 * name of its second field, and confirmed by the names of others.
 */
#include "lib/object/gotypes.h"

enum {
	FIELD_SIZE = 24,
	FIELD_OFFSET_AT = 16,
	MAX_FIELDS = 256,
	MAX_CANDIDATES = 8,
};

static bool field_is_named(const struct go_table *table, uint64_t field_addr, const char *name)
{
	struct cursor c =
		cursor_of(elf_file_bytes_at(table->file, go_table_pointer_at(table, field_addr)));

	cursor_u8(&c);
	return bytes_equal(cursor_blob(&c), bytes_of(name));
}

static uint64_t field_offset_word(const struct go_table *table, uint64_t field_addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(table->file, field_addr + FIELD_OFFSET_AT));

	return cursor_u64(&c);
}

/* Finds a field's offset. A decreasing offset means that the field array has ended. */
static bool find_offset(const struct go_table *table, uint64_t fields, const char *name,
			unsigned int shift, uint64_t *out)
{
	*out = 0;
	for (uint64_t i = 0; fields && i < MAX_FIELDS; i++) {
		uint64_t addr = fields + i * FIELD_SIZE,
			 offset = field_offset_word(table, addr) >> shift;

		if (offset < *out)
			break;
		*out = offset;
		if (field_is_named(table, addr, name))
			return true;
	}
	return false;
}

/* Field names that identify a struct: its first two fields and any later one. */
struct signature {
	const char *first, *second, *later;
};

static bool has_signature(const struct go_table *table, uint64_t fields,
			  const struct signature *wanted)
{
	uint64_t offset;

	return field_is_named(table, fields, wanted->first) &&
	       find_offset(table, fields, wanted->later, 0, &offset);
}

/* Finds the field array whose second field has the name at `name_addr`. Returns 0 if none. */
static uint64_t find_array(const struct go_table *table, struct bytes types, uint64_t name_addr,
			   const struct signature *wanted)
{
	uint64_t addr = table->types_addr;

	map_for(slot, &table->relocated)
		if (slot->value == name_addr &&
		    has_signature(table, slot->key - FIELD_SIZE, wanted))
			return slot->key - FIELD_SIZE;
	for (struct cursor c = cursor_of(types); cursor_more(&c); addr += sizeof(uint64_t))
		if (cursor_u64(&c) == name_addr && has_signature(table, addr - FIELD_SIZE, wanted))
			return addr - FIELD_SIZE;
	return 0;
}

static uint64_t find_fields(const struct go_table *table, const struct signature *wanted)
{
	struct bytes types = elf_file_bytes_at(table->file, table->types_addr);
	SCOPED(drop_memory)
	char *name = xasprintf("%c%s", (int)strlen(wanted->second), wanted->second);
	const char *start = types.data, *at = start;
	uint64_t fields = 0;

	for (int i = 0; i < MAX_CANDIDATES && !fields; i++, at++) {
		at = memmem(at, start + types.size - at, name, strlen(name));
		if (!at)
			break;
		fields = find_array(table, types, table->types_addr + (at - start) - 1, wanted);
	}
	return fields;
}

bool go_runtime_layout_find(const struct go_table *table, struct go_runtime_layout *out)
{
	enum {
		STACK_BOUNDS_SIZE = 16 /* sizeof(g.stack), the first field */
	};

	if (!table->types_addr)
		return false;

	uint64_t g = find_fields(table, &(struct signature){ "stack", "stackguard0", "labels" });
	uint64_t m = find_fields(table, &(struct signature){ "g0", "morebuf", "curg" });
	/* Before Go 1.19 the lowest bit of an offset said whether the field is embedded. */
	unsigned int shift = field_offset_word(table, g + FIELD_SIZE) == 2 * STACK_BOUNDS_SIZE;

	return find_offset(table, g, "m", shift, &out->g_m) &&
	       find_offset(table, g, "sched", shift, &out->g_sched) &&
	       find_offset(table, g, "labels", shift, &out->g_labels) &&
	       find_offset(table, m, "g0", shift, &out->m_g0) &&
	       find_offset(table, m, "curg", shift, &out->m_curg);
}
