#include "lib/analysis/offcpu/tail_caller.h"

#include "lib/arch/decode.h"
#include "lib/symbol/system_code.h"

#define SYSTEM_FRAME UINT64_MAX

enum {
	MAX_REMEMBERED_CALLS = 1 << 16
};

void tail_callers_release(struct tail_callers *t)
{
	map_release(&t->by_call);
	vec_release(&t->frames);
}

/* A statically linked C library is known by its names. */
static bool is_of_system(struct object *object, uint64_t elf_addr)
{
	struct object_function function;

	if (module_is_of_system(object->identity.path))
		return true;
	if (!object_find_function(object, elf_addr, &function))
		return false;

	SCOPED(drop_memory) char *name = xstrndup(function.name.data, function.name.size);

	return function_is_of_system(name, "");
}

/* The program's own function, in the same file, that is called just before `return_addr`; or 0. */
static uint64_t direct_callee(struct object *object, uint64_t return_addr)
{
	uint16_t machine = object->file->header.e_machine;
	uint64_t addr = return_addr - (machine == EM_AARCH64 ? 4 : 5);
	struct insn call = insn_decode(machine, elf_file_bytes_at(object->file, addr), addr, NULL);
	struct object_function callee;

	if (call.flow != FLOW_CALL || !call.is_direct || addr + call.size != return_addr ||
	    object_is_plt(object, call.target) ||
	    !object_find_function(object, call.target, &callee) ||
	    callee.range.start != call.target || is_of_system(object, call.target))
		return 0;
	return call.target;
}

/* SYSTEM_FRAME, or else the result of direct_callee() + 1. */
static uint64_t examine(struct tail_callers *t, const struct unwound_frame *frame)
{
	struct object *object = frame->mapping->object;
	uint64_t elf_addr = frame->runtime_addr - frame->mapping->bias;
	uint64_t key = hash_u64((uintptr_t)object) ^ elf_addr, known = map_get(&t->by_call, key);

	if (known)
		return known;
	if (t->by_call.count >= MAX_REMEMBERED_CALLS)
		map_release(&t->by_call);
	known = is_of_system(object, elf_addr)
			? SYSTEM_FRAME
			: 1 + (object_is_readable(object) ? direct_callee(object, elf_addr + 1)
							  : 0);
	map_put(&t->by_call, key, known);
	return known;
}

void tail_callers_restore(struct tail_callers *t, struct pending_sample *p)
{
	size_t own = 0;

	/* The frames of a virtual machine are tied to the depths at which they were unwound. */
	for (size_t i = 0; i < p->depth; i++)
		if (!p->frames[i].mapping ||
		    p->frames[i].mapping->object->identity.kind == OBJECT_ANONYMOUS)
			return;
	while (own < p->depth && examine(t, &p->frames[own]) == SYSTEM_FRAME)
		own++;
	/* Frame pointers may have skipped the frames between. */
	if (!own || own == p->depth || !p->unwound.depth)
		return;

	const struct mapping *mapping = p->frames[own].mapping;
	uint64_t callee = examine(t, &p->frames[own]) - 1;

	if (!callee)
		return;
	t->frames.count = 0;
	for (size_t i = 0; i < p->depth; i++) {
		if (i == own)
			vec_push(&t->frames,
				 (struct unwound_frame){ mapping, callee + mapping->bias,
							 p->frames[i - 1].cfa });
		vec_push(&t->frames, p->frames[i]);
	}
	p->frames = t->frames.items;
	p->depth = t->frames.count;
}
