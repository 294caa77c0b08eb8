#include "lib/unwind/rules.h"

#include <dwarf.h>

enum {
	MOST_RULES = 1 << 21, /* the cache starts afresh beyond these */
	MOST_ROWS = 1 << 16,
	ENTRY_CODE_SIZE = 128,
	PROLOGUE_SIZE = 256,
};

static void rule_cache_clear(struct rule_cache *cache)
{
	vec_for(object, &cache->objects) {
		map_release(&object->rules);
		map_release(&object->row_index);
	}
	vec_for(row, &cache->rows)
		free(*row);
	vec_release(&cache->rows);
	cache->size = 0;
}

void rule_cache_release(struct rule_cache *cache)
{
	rule_cache_clear(cache);
	vec_for(object, &cache->objects)
		if (object->eh_frame)
			dwarf_cfi_end(object->eh_frame);
	vec_release(&cache->objects);
}

/* The table is chosen per address: one file often has some code in each. The caller frees it. */
static Dwarf_Frame *find_row(struct rule_cache *cache, struct object *object, uint64_t elf_addr)
{
	struct object_rules *rules = vec_at(&cache->objects, object->id);
	Dwarf_Frame *row;

	if (!rules->has_eh_frame) {
		rules->has_eh_frame = true;
		rules->eh_frame = dwarf_getcfi_elf(object->file->elf);
	}
	if (!dwarf_cfi_addrframe(rules->eh_frame, elf_addr, &row))
		return row;
	if (object_has_section(object, ".debug_frame") &&
	    !dwarf_cfi_addrframe(dwarf_getcfi(object_dwarf(object)), elf_addr, &row))
		return row;
	return NULL;
}

/* What a row says about one register. */
struct saved {
	enum {
		SAVED_UNCHANGED,
		SAVED_UNDEFINED,
		SAVED_AT_OFFSET,
		SAVED_IS_CFA,
		SAVED_OTHERWISE
	} how;
	int64_t offset;
	Dwarf_Op *ops, storage[3];
	size_t count;
};

static void saved_read(struct saved *s, Dwarf_Frame *row, int number)
{
	s->how = SAVED_OTHERWISE;
	s->offset = 0;
	if (dwarf_frame_register(row, number, s->storage, &s->ops, &s->count))
		s->count = 0;
	else if (!s->count)
		s->how = s->ops ? SAVED_UNDEFINED : SAVED_UNCHANGED;
	if (!s->count || s->count > 2 || s->ops[0].atom != DW_OP_call_frame_cfa)
		return;
	if (s->count == 2 && s->ops[1].atom == DW_OP_stack_value) {
		s->how = SAVED_IS_CFA;
	} else if (s->count == 2 && s->ops[1].atom == DW_OP_plus_uconst) {
		s->how = SAVED_AT_OFFSET;
		s->offset = (int64_t)s->ops[1].number;
	}
}

static bool is_short_offset(const struct saved *s)
{
	return s->how == SAVED_AT_OFFSET && s->offset == (int16_t)s->offset;
}

/* The short rule for a row; its kind is RULE_GENERAL if the row has no such form. */
static union rule shrink_row(const struct arch *arch, Dwarf_Frame *row)
{
	const union rule general = { .kind = RULE_GENERAL };
	struct saved pc, sp, fp;
	bool is_signal_frame;
	Dwarf_Op *cfa;
	size_t count;

	saved_read(&pc, row, dwarf_frame_info(row, NULL, NULL, &is_signal_frame));
	if (pc.how == SAVED_UNDEFINED)
		return (union rule){ .kind = RULE_OUTERMOST };
	if (is_signal_frame || !is_short_offset(&pc) || dwarf_frame_cfa(row, &cfa, &count) ||
	    count != 1 || cfa->atom != DW_OP_bregx)
		return general;
	if ((cfa->number != arch->sp && cfa->number != arch->fp) || cfa->number2 >= 1 << 23)
		return general;
	saved_read(&sp, row, arch->sp);
	saved_read(&fp, row, arch->fp);
	if (sp.how != SAVED_IS_CFA || (fp.how != SAVED_UNCHANGED && !is_short_offset(&fp)))
		return general;
	return (union rule){
		.kind = cfa->number == arch->sp ? RULE_FROM_SP : RULE_FROM_FP,
		.offset = (int)cfa->number2,
		.pc_at = (int16_t)pc.offset,
		.fp_at = (int16_t)fp.offset,
	};
}

/* The entry code of a dynamic loader, and of programs with some C libraries, has no CFI. */
static bool is_entry_code(struct object *object, uint64_t elf_addr)
{
	uint64_t entry = object->file->header.e_entry;
	struct code_range range;

	return entry && elf_addr - entry < ENTRY_CODE_SIZE &&
	       !fde_index_find(object_fdes(object), object->file, entry, &range) &&
	       elf_file_is_program(object->file);
}

enum rule_kind rule_without_cfi(const struct arch *arch, struct object *object, uint64_t elf_addr)
{
	struct object_function function;

	if (object->identity.kind == OBJECT_ANONYMOUS)
		return RULE_FRAME_POINTER; /* JIT compilers that support profilers keep one */
	if (!object_is_readable(object))
		return RULE_NO_FILE;
	if (object_is_plt(object, elf_addr))
		return RULE_PLT;
	if (is_entry_code(object, elf_addr))
		return RULE_OUTERMOST;
	if (!object_find_function(object, elf_addr, &function))
		return RULE_UNKNOWN_CODE;

	struct bytes code = elf_file_bytes_at(object->file, function.range.start);

	code.size = MIN(code.size, MIN(elf_addr - function.range.start, PROLOGUE_SIZE));
	return arch->sets_frame_pointer(code) ? RULE_FRAME_POINTER : RULE_FRAMELESS;
}

union rule rule_cache_miss(struct rule_cache *cache, const struct arch *arch, struct object *object,
			   uint64_t elf_addr)
{
	if (!object->file)
		return (union rule){ .kind = rule_without_cfi(arch, object, elf_addr) };
	if (cache->size >= MOST_RULES || cache->rows.count >= MOST_ROWS)
		rule_cache_clear(cache);

	SCOPED(drop_memory)
	Dwarf_Frame *row = object_is_readable(object) ? find_row(cache, object, elf_addr) : NULL;
	union rule rule = row ? shrink_row(arch, row)
			      : (union rule){ .kind = rule_without_cfi(arch, object, elf_addr) };

	if (rule.kind == RULE_GENERAL) {
		rule.offset = (int)cache->rows.count;
		vec_push(&cache->rows, MOVE(row));
	}
	map_put(&vec_at(&cache->objects, object->id)->rules, elf_addr, rule.bits);
	cache->size++;
	cache->stats.rule_misses++;
	return rule;
}

Dwarf_Frame *rule_cache_row(struct rule_cache *cache, struct object *object, uint64_t elf_addr,
			    union rule rule)
{
	if (rule.kind == RULE_GENERAL)
		return cache->rows.items[rule.offset];

	uint64_t position = map_get(&cache->objects.items[object->id].row_index, elf_addr);

	if (position)
		return cache->rows.items[position - 1];

	Dwarf_Frame *row = object_is_readable(object) ? find_row(cache, object, elf_addr) : NULL;

	vec_push(&cache->rows, row);
	map_put(&cache->objects.items[object->id].row_index, elf_addr, cache->rows.count);
	return row;
}
