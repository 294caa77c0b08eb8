#include "lib/analysis/offcpu/tail_caller.h"

#include "lib/arch/decode.h"
#include "lib/symbol/system_code.h"

enum {
	MAX_REMEMBERED_CALLS = 1 << 16
};

void tail_callers_release(struct tail_callers *t)
{
	map_release(&t->by_call);
	vec_release(&t->frames);
}

/* The function of the same file that is called just before `return_addr`, or 0. */
static uint64_t direct_callee(struct object *object, uint64_t return_addr)
{
	uint16_t machine = object->file->header.e_machine;
	uint64_t addr = return_addr - (machine == EM_AARCH64 ? 4 : 5);
	struct insn call = insn_decode(machine, elf_file_bytes_at(object->file, addr), addr, NULL);
	struct object_function callee;

	if (call.flow != FLOW_CALL || !call.is_direct || addr + call.size != return_addr ||
	    object_is_plt(object, call.target) ||
	    !object_find_function(object, call.target, &callee) ||
	    callee.range.start != call.target)
		return 0;
	return call.target;
}

void tail_callers_restore(struct tail_callers *t, struct pending_sample *p)
{
	size_t own = 0;

	/* The frames of a virtual machine are tied to the depths at which they were unwound. */
	for (size_t i = 0; i < p->depth; i++)
		if (!p->frames[i].mapping ||
		    p->frames[i].mapping->object->identity.kind == OBJECT_ANONYMOUS)
			return;
	while (own < p->depth && module_is_of_system(p->frames[own].mapping->object->identity.path))
		own++;
	/* Frame pointers may have skipped the frames between. */
	if (!own || own == p->depth || !p->unwound.depth)
		return;

	const struct mapping *mapping = p->frames[own].mapping;
	uint64_t return_addr = p->frames[own].runtime_addr + 1 - mapping->bias;
	uint64_t key = hash_u64((uintptr_t)mapping->object) ^ return_addr;

	if (t->by_call.count >= MAX_REMEMBERED_CALLS)
		map_release(&t->by_call);
	if (!map_get(&t->by_call, key))
		map_put(&t->by_call, key,
			1 + (object_is_readable(mapping->object)
				     ? direct_callee(mapping->object, return_addr)
				     : 0));

	uint64_t callee = map_get(&t->by_call, key) - 1;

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
