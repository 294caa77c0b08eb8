#include "lib/runtime/jvm/fields.h"

#include "lib/base/map.h"
#include "lib/object/symtab.h"

enum {
	MAX_TABLE_BYTES = 128 << 10
};

static const struct wanted_field {
	size_t offset;
	bool is_required;
	const char *names[3];
} wanted[] = {
#define DESCRIBE_FIELD(member, is_required, ...) \
	{ offsetof(struct jvm_fields, member), is_required, { __VA_ARGS__ } },
	JVM_FIELDS(DESCRIBE_FIELD)
};

bool jvm_find_tables(const struct elf_file *file, struct jvm_build *out)
{
	const struct {
		const char *name;
		uint64_t *addr;
	} variables[] = {
		{ "gHotSpotVMStructs", &out->structs.entries },
		{ "gHotSpotVMStructEntryArrayStride", &out->structs.stride },
		{ "gHotSpotVMStructEntryTypeNameOffset", &out->structs.type_name },
		{ "gHotSpotVMStructEntryOffsetOffset", &out->structs.value },
		{ "gHotSpotVMStructEntryFieldNameOffset", &out->field_name },
		{ "gHotSpotVMStructEntryIsStaticOffset", &out->is_static },
		{ "gHotSpotVMStructEntryAddressOffset", &out->address },
		{ "gHotSpotVMTypes", &out->types.entries },
		{ "gHotSpotVMTypeEntryArrayStride", &out->types.stride },
		{ "gHotSpotVMTypeEntryTypeNameOffset", &out->types.type_name },
		{ "gHotSpotVMTypeEntrySizeOffset", &out->types.value },
	};
	GElf_Sym symbol;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (!elf_file_find_symbol(file, variables[i].name, &symbol))
			return false;
		*variables[i].addr = symbol.st_value;
	}
	return true;
}

const char *jvm_constant_text(const struct vm *vm, uint64_t addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(vm->object->file, addr - vm->bias));
	const char *text = cursor_string(&c);

	return c.overrun ? NULL : text;
}

static uint64_t variable(struct vm *vm, uint64_t elf_addr)
{
	return vm_word(vm, vm->bias + elf_addr);
}

/* Gives each entry's name an id in `names`, and stores its value under that id. */
static void read_table(struct vm *vm, const struct jvm_table *table, struct interner *names,
		       struct map *values)
{
	const struct jvm_build *build = vm->build;
	SCOPED(drop_memory) uint8_t *copy = xmalloc(MAX_TABLE_BYTES);
	SCOPED(buffer_release) struct buffer name = { 0 };
	struct cursor c = cursor_of((struct bytes){
		copy, vm_read_some(vm, variable(vm, table->entries), copy, MAX_TABLE_BYTES) });
	uint64_t stride = variable(vm, table->stride), type_at = variable(vm, table->type_name);
	uint64_t value_at = variable(vm, table->value), field_at = variable(vm, build->field_name);
	uint64_t static_at = variable(vm, build->is_static),
		 address_at = variable(vm, build->address);
	bool has_fields = table == &build->structs;

	for (;;) {
		struct bytes entry = cursor_bytes(&c, stride);
		const char *type = jvm_constant_text(vm, copy_uint(entry, type_at, 8));
		bool is_static = has_fields && copy_uint(entry, static_at, 4);

		if (!type)
			return;
		name.size = 0;
		buffer_add_text(&name, type);
		if (has_fields)
			buffer_printf(&name, "::%s",
				      jvm_constant_text(vm, copy_uint(entry, field_at, 8)) ?: "");
		map_put(values, interner_add(names, buffer_bytes(&name)),
			(copy_uint(entry, is_static ? address_at : value_at, 8) << 1) + 1);
	}
}

bool jvm_read_fields(struct vm *vm, struct jvm_fields *out)
{
	const struct jvm_build *build = vm->build;
	SCOPED(interner_release) struct interner names = { 0 };
	SCOPED(map_release) struct map values = { 0 };
	bool has_all = true;

	read_table(vm, &build->structs, &names, &values);
	read_table(vm, &build->types, &names, &values);
	for (const struct wanted_field *w = wanted; w < wanted + ARRAY_SIZE(wanted); w++) {
		uint64_t value = 0;

		for (size_t i = 0; !value && i < ARRAY_SIZE(w->names) && w->names[i]; i++)
			value = map_get(&values, interner_find(&names, bytes_of(w->names[i])));
		has_all &= value || !w->is_required;
		value >>= 1;
		memcpy((char *)out + w->offset, &value, sizeof(value));
	}
	return has_all;
}

bool jvm_has_flag(struct vm *vm, const struct jvm_fields *f, const char *name)
{
	SCOPED(drop_memory) uint8_t *copy = xmalloc(MAX_TABLE_BYTES);
	uint64_t size = MIN(vm_word(vm, f->flag_count) * f->flag_size, MAX_TABLE_BYTES);
	struct cursor c = cursor_of(
		(struct bytes){ copy, vm_read_some(vm, vm_word(vm, f->flags), copy, size) });

	while (cursor_more(&c)) {
		struct bytes flag = cursor_bytes(&c, f->flag_size);

		if (!strcmp(jvm_constant_text(vm, copy_uint(flag, f->flag_name, 8)) ?: "", name))
			return vm_uint(vm, copy_uint(flag, f->flag_value, 8), 1);
	}
	return false;
}
