#include "lib/probe/func/callers.h"

#include "lib/base/intern.h"

enum {
	MAX_CALLS = 1024, /* each is a uprobe, which takes time to place and to remove */

	ARM64_BL = 0x94, /* the top byte, of which two bits belong to the offset */
	X86_CALL = 0xe8,
	X86_CALL_BY_SLOT = 0x15, /* after 0xff; call *SLOT(%rip), as with -fno-plt */
};

/* To the tail calls that lead there, all the sites after calls are one callee. */
static const struct tail_callee callers = { .key = UINT64_MAX, .callers = 1 };

struct caller_search {
	struct map by_entry;   /* the functions, by key_of() */
	struct interner names; /* of their symbols */
	function_list by_name;
	struct map probed; /* the set of all sites, by key_of() */
	planned_sites *sites;
	size_t calls;
};

static uint64_t key_of(struct image *image, uint64_t elf_addr)
{
	return code_location_key((struct code_location){ image, elf_addr });
}

/* `name` may end in @VERSION or @plt. */
static const struct found_function *function_named(const struct caller_search *s, struct bytes name)
{
	const char *suffix = name.size ? memchr(name.data, '@', name.size) : NULL;

	if (suffix)
		name.size = suffix - (const char *)name.data;

	uint32_t id = interner_find(&s->names, name);

	return id < s->by_name.count ? s->by_name.items[id] : NULL;
}

static void add_names(struct caller_search *s, struct image *image)
{
	struct symbol_walk walk = symbol_walk_of(image->object->file);
	const struct found_function *function;
	const char *name;
	GElf_Sym symbol;

	while (symbol_walk_next(&walk, &symbol, &name)) {
		if (!(function = map_get_pointer(&s->by_entry, key_of(image, symbol.st_value))))
			continue;

		uint32_t id = interner_add(&s->names, (struct bytes){ name, strcspn(name, "@") });

		*vec_at(&s->by_name, id) = function;
	}
}

static const struct found_function *function_at(const struct caller_search *s, struct image *image,
						uint64_t target)
{
	struct object_function stub;

	if (object_is_plt(image->object, target) &&
	    object_find_function(image->object, target, &stub))
		return function_named(s, stub.name);
	return map_get_pointer(&s->by_entry, key_of(image, target));
}

/* The function that the bytes call, if they start an instruction. Decoding all would be slow. */
static const struct found_function *function_called(const struct caller_search *s,
						    struct image *image, struct cursor c,
						    uint64_t elf_addr)
{
	if (image->object->file->header.e_machine == EM_AARCH64) {
		uint32_t word = cursor_u32(&c);

		if (elf_addr % 4 || word >> 26 != ARM64_BL >> 2)
			return NULL;
		return function_at(s, image, elf_addr + ((int32_t)(word << 6) >> 4));
	}

	uint8_t opcode = cursor_u8(&c);

	if (opcode == X86_CALL)
		return function_at(s, image, elf_addr + 5 + (int32_t)cursor_u32(&c));
	if (opcode != 0xff || cursor_u8(&c) != X86_CALL_BY_SLOT)
		return NULL;
	return function_named(
		s, bytes_of(image_slot_symbol(image, elf_addr + 6 + (int32_t)cursor_u32(&c))));
}

static void add_site(struct caller_search *s, struct image *image, uint64_t call_addr,
		     const struct found_function *function)
{
	struct insn call = image_insn(image, call_addr), next = image_insn(image, insn_end(&call));
	struct object_function caller;

	/* Two uprobes on one instruction would fire in no known order. */
	if (next.probing == PROBING_UNSAFE || map_get(&s->probed, key_of(image, next.addr)) ||
	    !object_find_function(image->object, call_addr, &caller) ||
	    !range_holds(caller.range, next.addr) ||
	    !range_has_instruction(image, caller.range, call_addr))
		return;
	map_put(&s->probed, key_of(image, next.addr), true);
	next.test = (struct jump_test){ .kind = JUMP_ALWAYS };
	vec_push(s->sites, (struct planned_site){ .image = image,
						  .insn = next,
						  .function = function,
						  .is_in_tail_callee = true,
						  .is_after_call = true,
						  .exit = EXIT_RETURN,
						  .within = callers,
						  .jumps_to = callers });
	s->calls++;
}

/* Tries each place where `byte` is at that position in an instruction. */
static void search_code(struct caller_search *s, struct image *image, uint64_t elf_addr,
			uint8_t byte, size_t position)
{
	struct bytes code = elf_file_bytes_at(image->object->file, elf_addr);
	const uint8_t *start = code.data, *end = start + code.size;

	for (const uint8_t *at = start + position;
	     at < end && s->calls < MAX_CALLS && (at = memchr(at, byte, end - at)); at++) {
		size_t offset = at - position - start;
		const struct found_function *function = function_called(
			s, image, cursor_of((struct bytes){ start + offset, code.size - offset }),
			elf_addr + offset);

		if (function)
			add_site(s, image, elf_addr + offset, function);
	}
}

static void search_image(struct caller_search *s, struct image *image)
{
	const struct elf_file *file = image->object->file;

	vec_for(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		if (file->header.e_machine == EM_AARCH64) {
			for (unsigned int top = ARM64_BL; top < ARM64_BL + 4; top++)
				search_code(s, image, segment->p_vaddr, top, 3);
		} else {
			search_code(s, image, segment->p_vaddr, X86_CALL, 0);
			search_code(s, image, segment->p_vaddr, X86_CALL_BY_SLOT, 1);
		}
	}
}

static bool defines_any(const struct image *image, const function_list *functions)
{
	vec_for(function, functions)
		if ((*function)->location.image == image)
			return true;
	return false;
}

static bool imports_any(const struct caller_search *s, const struct image *image)
{
	for (uint32_t id = 1; id < interner_end(&s->names); id++)
		if (elf_file_mentions_symbol(image->object->file, interner_get(&s->names, id).data))
			return true;
	return false;
}

void plan_callers(struct images *images, const function_list *jumpers, planned_sites *sites)
{
	struct caller_search s = { .sites = sites };

	vec_for(jumper, jumpers)
		map_put_pointer(&s.by_entry, code_location_key((*jumper)->location),
				(void *)*jumper);
	vec_for(site, sites)
		map_put(&s.probed, key_of(site->image, site->insn.addr), true);
	vec_for(image, &images->all)
		if (defines_any(*image, jumpers))
			add_names(&s, *image);
	vec_for(image, &images->all)
		if (defines_any(*image, jumpers) || imports_any(&s, *image))
			search_image(&s, *image);
	vec_for(site, sites) {
		if (s.calls && site_is_pointer_jump(site)) {
			site->exit = EXIT_POINTER;
			site->jumps_to = callers;
		}
	}
	map_release(&s.by_entry);
	map_release(&s.probed);
	interner_release(&s.names);
	vec_release(&s.by_name);
}
