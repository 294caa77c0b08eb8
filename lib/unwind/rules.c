#include "lib/unwind/rules.h"

#include "lib/unwind/fiber.h"

#include <dwarf.h>

enum {
	MAX_RULES = 1 << 21, /* the cache starts afresh beyond these */
	MAX_ROWS = 1 << 16,
	FEW_ROWS = 256,
	ENTRY_CODE_SIZE = 128,
	TRANSIENT_USES = 256,
};

static void object_rules_clear(struct object_rules *object)
{
	map_release(&object->rules);
	map_release(&object->row_index);
	map_release(&object->derived);
	code_release(&object->code);
}

static void rule_cache_clear(struct rule_cache *cache)
{
	vec_for(object, &cache->objects)
		object_rules_clear(object);
	vec_for(row, &cache->rows)
		free(*row);
	vec_release(&cache->rows);
	cache->size = cache->dead_rows = 0;
}

void rule_cache_forget(struct rule_cache *cache, const struct object *object)
{
	struct object_rules *rules = vec_at(&cache->objects, object->id);

	/* Whole rows are not kept by object, so they are freed together once most are dead. */
	cache->dead_rows += rules->row_index.count;
	map_for(slot, &rules->rules)
		cache->dead_rows += (union rule){ slot->value }.kind == RULE_GENERAL;
	cache->size -= rules->rules.count;
	if (cache->dead_rows > MAX((size_t)FEW_ROWS, cache->rows.count / 2))
		rule_cache_clear(cache);
	object_rules_clear(rules);
	dwarf_cfi_end(rules->eh_frame);
	dwarf_cfi_end(rules->transient);
	*rules = (struct object_rules){ 0 };
}

void rule_cache_release(struct rule_cache *cache)
{
	rule_cache_clear(cache);
	vec_for(object, &cache->objects) {
		dwarf_cfi_end(object->eh_frame);
		dwarf_cfi_end(object->transient);
	}
	vec_release(&cache->objects);
}

/*
 * libdw uses the search table in .eh_frame_hdr only if that section comes before .eh_frame. gold
 * puts it after, and libdw then reads every FDE. If .eh_frame's name is hidden for a moment, libdw
 * finds both through PT_GNU_EH_FRAME instead.
 */
static Dwarf_CFI *open_eh_frame(const struct elf_file *file)
{
	GElf_Shdr header, table_header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	Elf_Scn *table = elf_file_section(file, ".eh_frame_hdr", &table_header);

	if (!section || !table || elf_ndxscn(table) < elf_ndxscn(section) || !file->stat.st_size ||
	    !elf_file_segment(file, PT_GNU_EH_FRAME))
		return dwarf_getcfi_elf(file->elf);

	GElf_Shdr nameless = header;

	nameless.sh_name = 0;
	gelf_update_shdr(section, &nameless);

	Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);

	gelf_update_shdr(section, &header);
	return cfi ?: dwarf_getcfi_elf(file->elf);
}

static Dwarf_CFI *persistent_eh_frame(struct rule_cache *cache, const struct object *object)
{
	struct object_rules *rules = vec_at(&cache->objects, object->id);

	return rules->eh_frame = rules->eh_frame ?: open_eh_frame(object->file);
}

/*
 * libdw keeps every FDE that it has read in a tree, which soon costs more to maintain than the FDEs
 * do to read. If the file has a search table, nothing is lost by reopening the CFI now and then.
 */
static Dwarf_CFI *transient_eh_frame(struct rule_cache *cache, struct object *object)
{
	struct object_rules *rules = vec_at(&cache->objects, object->id);

	if (!object_fdes(object)->table.size)
		return persistent_eh_frame(cache, object);
	if (rules->transient_uses++ % TRANSIENT_USES == 0) {
		dwarf_cfi_end(rules->transient);
		rules->transient = open_eh_frame(object->file);
	}
	return rules->transient;
}

/*
 * Tries .eh_frame and then .debug_frame for each address, since one file often has some code in
 * each. The caller frees the row.
 */
static Dwarf_Frame *find_row(Dwarf_CFI *eh_frame, struct object *object, uint64_t elf_addr)
{
	Dwarf_Frame *row;

	if (!dwarf_cfi_addrframe(eh_frame, elf_addr, &row))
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
	if (s->count != 2 || s->ops[0].atom != DW_OP_call_frame_cfa)
		return;
	if (s->ops[1].atom == DW_OP_stack_value) {
		s->how = SAVED_IS_CFA;
	} else if (s->ops[1].atom == DW_OP_plus_uconst) {
		s->how = SAVED_AT_OFFSET;
		s->offset = (int64_t)s->ops[1].number;
	}
}

static bool is_short_offset(const struct saved *s)
{
	return s->how == SAVED_AT_OFFSET && s->offset == (int16_t)s->offset;
}

/* Packs a row into a rule. The kind is RULE_GENERAL if the row does not fit. */
static union rule pack_row(const struct arch *arch, Dwarf_Frame *row)
{
	const union rule general = { .kind = RULE_GENERAL };
	struct saved pc, sp, fp;
	bool is_signal_frame;
	Dwarf_Op *cfa;
	size_t count;

	int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal_frame);

	saved_read(&pc, row, return_column);
	if (pc.how == SAVED_UNDEFINED)
		return (union rule){ .kind = RULE_OUTERMOST };
	bool is_in_link = pc.how == SAVED_UNCHANGED && return_column == arch->link;

	if (is_signal_frame || (!is_in_link && !is_short_offset(&pc)) ||
	    dwarf_frame_cfa(row, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx)
		return general;
	if ((cfa->number != arch->sp && cfa->number != arch->fp) || cfa->number2 >= 1 << 23)
		return general;
	saved_read(&sp, row, arch->sp);
	saved_read(&fp, row, arch->fp);
	if (sp.how == SAVED_AT_OFFSET || sp.how == SAVED_OTHERWISE ||
	    (fp.how != SAVED_UNCHANGED && !is_short_offset(&fp)))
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
	struct object_function function;
	struct code_range range;

	if (!entry || elf_addr - entry >= ENTRY_CODE_SIZE ||
	    fde_index_find(object_fdes(object), object->file, entry, &range) ||
	    !elf_file_is_program(object->file))
		return false;
	/* Labels are common within entry code, but a symbol with a size is some other function. */
	return !object_find_function(object, elf_addr, &function) ||
	       function.range.start == entry || function.is_label;
}

/*
 * Whether the address is in the sigreturn trampoline. A signal handler returns to the trampoline's
 * first byte, which is looked up as the address before it, like any return address.
 */
static bool is_signal_return(const struct arch *arch, const struct object *object,
			     uint64_t elf_addr)
{
	struct bytes wanted = arch->signal_return;
	uint64_t starts[] = { elf_addr + 1, elf_addr,
			      elf_addr - wanted.size + arch->signal_call_size };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct cursor c = cursor_of(elf_file_bytes_at(object->file, starts[i]));

		if (bytes_equal(cursor_bytes(&c, wanted.size), wanted))
			return true;
	}
	return false;
}

/*
 * Whether the row cannot be that of a sigreturn or fiber trampoline. Checking the code itself often
 * costs a page fault, so it is skipped for such rows.
 */
static bool is_ordinary_row(const struct arch *arch, Dwarf_Frame *row, union rule rule,
			    uint64_t elf_addr)
{
	Dwarf_Addr end;

	return row && arch->link == NO_REGISTER && rule.kind < RULE_GENERAL && rule.offset > 8 &&
	       dwarf_frame_info(row, NULL, &end, NULL) >= 0 && end > elf_addr + 1;
}

/*
 * A function has no frame at its entry. An FDE that starts with a frame is for the cold part of a
 * function, or was written by hand for a whole interpreter. In the second case it may also cover
 * helper functions, for which it is wrong.
 */
static bool starts_in_frame(struct object *object, Dwarf_Frame *row, union rule rule,
			    uint64_t elf_addr)
{
	struct code_range fde;
	Dwarf_Addr start;

	return rule.kind == RULE_FROM_SP && rule.offset > 8 &&
	       dwarf_frame_info(row, &start, NULL, NULL) >= 0 &&
	       fde_index_find(object_fdes(object), object->file, elf_addr, &fde) &&
	       fde.start == start;
}

static struct code *code_of(struct rule_cache *cache, struct object *object)
{
	struct code *code = &vec_at(&cache->objects, object->id)->code;

	if (!code->object)
		*code = code_of_object(object);
	return code;
}

static bool is_fiber_root(struct rule_cache *cache, const struct arch *arch, struct object *object,
			  uint64_t return_addr)
{
	uint64_t callee;

	if (arch->follows_call(&(struct mapping){ .object = object }, return_addr, &callee))
		return false;
	return arch->machine == EM_AARCH64
		       ? fiber_is_arm64_trampoline(object, return_addr)
		       : fiber_is_trampoline(code_of(cache, object), return_addr);
}

static bool find_extension_rule(const struct rule_cache *cache, struct object *object,
				uint64_t elf_addr, union rule *out)
{
	vec_for(extension, &cache->extensions) {
		if (!extension->ops->find_rule || !extension->ops->find_rule(object, elf_addr, out))
			continue;
		if (out->kind == RULE_EXTENSION)
			out->kind += extension - cache->extensions.items;
		return true;
	}
	return false;
}

static union rule find_rule(struct rule_cache *cache, const struct arch *arch,
			    struct object *object, uint64_t elf_addr, bool interrupted)
{
	union rule rule = { 0 };

	if (!object_is_readable(object) || object->file->header.e_machine != arch->machine)
		return (union rule){ .kind = RULE_NO_FILE };

	bool is_claimed = find_extension_rule(cache, object, elf_addr, &rule);
	SCOPED(drop_memory)
	Dwarf_Frame *row =
		is_claimed ? NULL : find_row(transient_eh_frame(cache, object), object, elf_addr);

	if (row)
		rule = pack_row(arch, row);
	if (!is_ordinary_row(arch, row, rule, elf_addr)) {
		/*
		 * The sigreturn trampoline often has no CFI, as in musl, or partial CFI, as on
		 * arm64.
		 */
		if (is_signal_return(arch, object, elf_addr))
			return (union rule){ .kind = RULE_SIGNAL };
		if (!interrupted && !is_claimed && is_fiber_root(cache, arch, object, elf_addr + 1))
			return (union rule){ .kind = RULE_FIBER_ROOT };
	}
	if (row && interrupted && arch->link == NO_REGISTER &&
	    starts_in_frame(object, row, rule, elf_addr))
		rule.kind = RULE_SUSPECT;
	if (is_claimed || row)
		return rule;
	if (object_is_plt(object, elf_addr))
		return (union rule){ .kind = RULE_PLT };
	return (union rule){ .kind = is_entry_code(object, elf_addr) ? RULE_OUTERMOST
								     : RULE_NO_CFI };
}

union rule rule_cache_miss(struct rule_cache *cache, const struct arch *arch, struct object *object,
			   uint64_t elf_addr, bool interrupted)
{
	if (!object->file)
		return (union rule){ .kind = object->identity.kind == OBJECT_ANONYMOUS
						     ? RULE_ANONYMOUS
						     : RULE_NO_FILE };
	if (cache->size >= MAX_RULES || cache->rows.count >= MAX_ROWS)
		rule_cache_clear(cache);

	union rule rule = find_rule(cache, arch, object, elf_addr, interrupted);

	if (rule.kind == RULE_GENERAL) {
		rule.offset = (int)cache->rows.count;
		vec_push(&cache->rows,
			 find_row(persistent_eh_frame(cache, object), object, elf_addr));
	}
	map_put(&vec_at(&cache->objects, object->id)->rules, rule_key(elf_addr, interrupted),
		rule.bits);
	cache->size++;
	cache->stats.rule_misses++;
	return rule;
}

union rule rule_cache_derive(struct rule_cache *cache, struct object *object, uint64_t pc,
			     bool interrupted)
{
	struct object_rules *rules = vec_at(&cache->objects, object->id);
	union rule rule = { map_get(&rules->derived, pc - !interrupted) };

	if (rule.bits)
		return rule;
	if (!object_is_readable(object))
		return (union rule){ .kind = RULE_NO_CFI };
	if (object->file->header.e_machine == EM_AARCH64)
		rule = flow_derive_arm64_rule(code_of(cache, object), pc, interrupted);
	else if (!interrupted && fiber_is_called_by_trampoline(code_of(cache, object), pc))
		rule = (union rule){ .kind = RULE_OUTERMOST };
	else
		rule = flow_derive_rule(code_of(cache, object), pc, interrupted);
	map_put(&rules->derived, pc - !interrupted, rule.bits);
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

	Dwarf_Frame *row = object_is_readable(object)
				   ? find_row(persistent_eh_frame(cache, object), object, elf_addr)
				   : NULL;

	vec_push(&cache->rows, row);
	map_put(&cache->objects.items[object->id].row_index, elf_addr, cache->rows.count);
	return row;
}
