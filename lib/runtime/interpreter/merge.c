#include "lib/runtime/interpreter/merge.h"

#include "lib/arch/decode.h"

enum {
	MAX_LOOP_RANGES = 16
};

static bool is_in_loop(const struct interpreter_build *build, uint64_t elf_addr)
{
	vec_for(range, &build->loop_ranges)
		if (elf_addr >= range->start && elf_addr < range->end)
			return true;
	return false;
}

static bool add_loop_range(struct interpreter_build *build, uint64_t elf_addr)
{
	struct object_function function;

	if (is_in_loop(build, elf_addr) || build->loop_ranges.count == MAX_LOOP_RANGES ||
	    !object_is_readable(build->object) ||
	    !object_find_function(build->object, elf_addr, &function))
		return false;
	vec_push(&build->loop_ranges, function.range);
	return true;
}

/*
 * Adds the function at `elf_addr` to the loop's ranges. Compilers move a function's rare paths to a
 * cold part, which has no symbol in a stripped file. Only the conditional jumps to it show it.
 */
static void learn_loop(struct interpreter_build *build, uint64_t elf_addr)
{
	if (!elf_addr || !add_loop_range(build, elf_addr))
		return;

	const struct elf_file *file = build->object->file;
	struct code_range range = vec_last(&build->loop_ranges);

	for (uint64_t at = range.start; at < range.end;) {
		struct insn insn =
			insn_decode(file->header.e_machine, elf_file_bytes_at(file, at), at, NULL);

		if (!insn.size)
			break;
		if (insn.flow == FLOW_JUMP && insn.test.kind != JUMP_ALWAYS)
			add_loop_range(build, insn.target);
		at = insn_end(&insn);
	}
}

static bool is_in_interpreter(const struct merge_request *r, size_t i)
{
	return r->native[i].mapping && r->native[i].mapping->object == r->interpreter.build->object;
}

static bool is_jit_code(const struct merge_request *r, size_t i)
{
	return r->language->has_jit && r->native[i].mapping &&
	       r->native[i].mapping->object->identity.kind == OBJECT_ANONYMOUS;
}

/* Returns the first native frame from `i` on that runs managed frames, or else the depth. */
static size_t next_loop(const struct merge_request *r, size_t i)
{
	struct interpreter_build *build = r->interpreter.build;

	if (build->loop_address)
		learn_loop(build, build->loop_address);
	build->loop_address = 0;
	while (i < r->depth && !is_jit_code(r, i) &&
	       !(is_in_interpreter(r, i) &&
		 is_in_loop(build, r->native[i].runtime_addr - r->interpreter.bias)))
		i++;
	return i;
}

/* Likewise for the first frame that holds the address whose low half is `entry`. */
static size_t next_holder(const struct merge_request *r, size_t i, uint32_t entry)
{
	uint64_t sp = r->head->stack_pointer, address = sp + (int32_t)(entry - (uint32_t)sp);

	while (i < r->depth && r->native[i].cfa <= address)
		i++;
	return i;
}

/*
 * The number of groups minus the number of calls of the loop. It is 1 or -1 for a moment, as a call
 * begins or ends. A greater surplus of calls is at the root: they are those of a parent greenlet.
 */
static ptrdiff_t count_unpaired(const struct merge_request *r)
{
	ptrdiff_t surplus = 0;

	for (size_t i = 0; i < r->head->count; i++)
		surplus += r->managed[i].entry || i + 1 == r->head->count;
	for (size_t i = next_loop(r, 0); i < r->depth; i = next_loop(r, i + 1))
		surplus--;
	return surplus < -1 ? 0 : surplus;
}

bool merge_frames(const struct merge_request *r, id_vec *callers)
{
	size_t count = r->head->count, next = 0, innermost = 0;
	bool has_addresses = false, is_jit = false;

	for (size_t i = 0; r->depth && r->native[0].cfa && i < count; i++)
		has_addresses |= r->managed[i].entry > ENTRY_WITHOUT_ADDRESS;
	if (r->head->loop_address)
		learn_loop(r->interpreter.build, r->head->loop_address - r->interpreter.bias);
	while (innermost < r->depth && !is_in_interpreter(r, innermost) &&
	       !is_jit_code(r, innermost))
		innermost++;

	ptrdiff_t unpaired = !has_addresses && r->is_native_whole && r->head->state == FRAMES_WHOLE
				     ? count_unpaired(r)
				     : 0;

	if (unpaired < 0)
		next = next_loop(r, 0) + 1;
	callers->count = 0;
	for (size_t last = 0; last < count; last++) {
		uint32_t entry = r->managed[last].entry;
		size_t holder = innermost;

		if (!entry && last + 1 < count)
			continue;
		if (unpaired-- <= 0) {
			holder = has_addresses && entry > ENTRY_WITHOUT_ADDRESS
					 ? next_holder(r, next, entry)
					 : next_loop(r, next);
			next = MIN(holder + 1, r->depth);
		}
		is_jit |= !callers->count && holder < r->depth && is_jit_code(r, holder);
		while (callers->count <= last)
			vec_push(callers, r->depth - holder);
	}
	return is_jit;
}
