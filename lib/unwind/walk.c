#include "lib/unwind/walk.h"

#include "lib/arch/host.h"

const struct arch *arch_of(uint16_t machine)
{
	return machine == EM_X86_64 ? &arch_x86_64 : machine == EM_AARCH64 ? &arch_arm64 : NULL;
}

bool user_state_pc(const struct user_state *state, uint64_t *pc)
{
	const struct arch *arch = arch_of(state->machine) ?: arch_of(HOST_MACHINE);
	uint64_t bit = UINT64_C(1) << arch->sample_pc;
	struct cursor c = cursor_of(state->regs);

	cursor_take(&c, __builtin_popcountll(state->regs_mask & (bit - 1)), sizeof(uint64_t));
	*pc = cursor_u64(&c);
	return (state->regs_mask & bit) && !c.overrun;
}

bool walk_start(struct walk *walk, const struct user_state *state)
{
	const struct arch *arch = walk->arch;
	struct cursor c = cursor_of(state->regs);

	for (uint64_t mask = state->regs_mask; mask; mask &= mask - 1) {
		size_t number = __builtin_ctzll(mask);
		uint64_t value = cursor_u64(&c);

		if (number >= arch->sample_register_count)
			continue;
		number = arch->dwarf_numbers ? arch->dwarf_numbers[number] : number;
		if (number != NO_REGISTER)
			registers_set(&walk->regs, number, value);
	}
	walk->stack = state->stack;
	walk->stack_full = state->stack_full;
	walk->stack_addr = walk->regs.value[arch->sp];
	walk->interrupted = true;
	walk->extra_memory = state->extra_memory;
	walk->runtime_keeps_fp = state->runtime_keeps_fp && !state->runtime_lacks_flag;
	if (state->extra_memory.size >= sizeof(uint64_t) &&
	    load_u64(state->extra_memory.data) != walk->stack_addr - RED_ZONE_SIZE)
		walk->second_stack_sp = load_u64(state->extra_memory.data);
	return !c.overrun && walk_knows(walk, arch->sp) && user_state_pc(state, &walk->pc);
}

bool walk_stop_outside(struct walk *walk, uint64_t addr)
{
	enum {
		LARGEST_STACK = 64 << 20
	};

	if (walk->arch->link == NO_REGISTER && walk->stack_addr - addr - 1 < RED_ZONE_SIZE)
		return walk_stop(walk, STACK_RED_ZONE);
	if (addr - walk->stack_addr > LARGEST_STACK)
		return walk_stop(walk, STACK_OFF_STACK);
	return walk_stop(walk, walk->stack_full ? STACK_CUT : STACK_CUT_AT_GAP);
}

bool walk_peek_elsewhere(const struct walk *walk, uint64_t addr, uint64_t *out)
{
	for (struct cursor c = cursor_of(walk->extra_memory); cursor_more(&c);) {
		uint64_t start = cursor_u64(&c);
		struct cursor copy = cursor_of(cursor_bytes(&c, cursor_u64(&c)));

		cursor_take(&copy, addr - start, 1);

		uint64_t word = cursor_u64(&copy);

		if (!copy.overrun) {
			*out = word;
			return true;
		}
	}
	return false;
}

struct bytes mapping_code(const struct mapping *mapping, uint64_t runtime_addr)
{
	if (!mapping || !mapping->object->file)
		return (struct bytes){ "", 0 };
	return elf_file_bytes_at(mapping->object->file, runtime_addr - mapping->bias);
}

bool mapping_code_is(const struct mapping *mapping, uint64_t runtime_addr, struct bytes expected)
{
	struct bytes code = mapping_code(mapping, runtime_addr);

	return code.size >= expected.size && !memcmp(code.data, expected.data, expected.size);
}

bool walk_follows_call(const struct walk *walk, uint64_t addr, uint64_t *callee)
{
	const struct mapping *mapping = space_find(walk->space, addr - 1);

	*callee = 0;
	if (!mapping || !mapping->object->file)
		return mapping;
	return walk->arch->follows_call(mapping, addr, callee) ||
	       mapping_code_is(mapping, addr, walk->arch->signal_return);
}

bool walk_step_by_derived_rule(struct walk *walk, union rule derived, uint64_t *callee)
{
	unsigned int base = derived.kind == RULE_FROM_SP ? walk->arch->sp : walk->arch->fp;

	return derived.kind <= RULE_FROM_FP && !walk->sp_is_inexact && walk_knows(walk, base) &&
	       walk_return(walk, walk->regs.value[base] + derived.offset, derived.pc_at,
			   derived.fp_at) &&
	       walk_follows_call(walk, walk->pc, callee);
}

bool walk_leave_signal_frame(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	uint64_t at = walk->regs.value[arch->sp] + arch->signal_registers_at, value;
	struct registers regs = { 0 };

	for (size_t i = 0; i < arch->register_count; i++, at += sizeof(value)) {
		if (!walk_read(walk, at, &value))
			return false;
		registers_set(&regs, arch->signal_order ? arch->signal_order[i] : i, value);
	}
	if (!walk_read(walk, at, &walk->pc))
		return false;
	walk->regs = regs;
	walk->interrupted = true;
	walk->sp_is_inexact = false;
	return true;
}

/*
 * If code does not keep a frame pointer, the register may still hold that of a function further
 * up, and following it would skip frames unnoticed. Then the call before the return address leads
 * to some other function than this one.
 */
static bool is_other_function(const struct walk *walk, uint64_t callee)
{
	const struct mapping *mapping = space_find(walk->space, callee);
	struct object_function function;

	if (!mapping || !object_find_function(mapping->object, callee - mapping->bias, &function) ||
	    function.is_label || object_is_plt(mapping->object, callee - mapping->bias))
		return false;
	return walk_address(walk) - mapping->bias - function.range.start >=
	       function.range.end - function.range.start;
}

/*
 * Every frame that following `fp` would skip has left a return address below it. Stale ones look
 * the same, so finding one does not prove that a frame is skipped, but finding none proves the
 * opposite.
 */
static bool has_return_address_below(const struct walk *walk, uint64_t fp)
{
	uint64_t word, callee;

	for (uint64_t addr = walk->regs.value[walk->arch->sp]; addr < fp; addr += sizeof(word))
		if (!walk_peek(walk, addr, &word) ||
		    walk_follows_call(walk, word & walk->arch->address_mask, &callee))
			return true;
	return false;
}

/* Even if every function has a frame record, the sampled one may be in its prologue or epilogue. */
static bool is_outside_frame_record(const struct walk *walk, uint64_t fp)
{
	uint64_t sp = walk->regs.value[walk->arch->sp], word, callee;

	if (!walk->interrupted || walk->arch->link != NO_REGISTER || sp == fp ||
	    !walk_peek(walk, sp, &word))
		return false;
	return (word != fp || walk_peek(walk, sp + sizeof(word), &word)) &&
	       walk_follows_call(walk, word, &callee);
}

/* A direct call of the current function shows that the frame record is its own. */
static bool is_current_function(const struct walk *walk, uint64_t callee)
{
	const struct mapping *mapping = walk->mapping;
	struct object_function function;

	return callee && mapping->object->file &&
	       object_find_function(mapping->object, walk_address(walk) - mapping->bias,
				    &function) &&
	       function.range.start == callee - mapping->bias;
}

/* Stops the walk unless `fp` points to a frame record, which need not be the current frame's. */
static bool check_frame_record(struct walk *walk, uint64_t fp, uint64_t *callee)
{
	enum {
		FARTHEST_FRAME = 8 << 20
	};
	const struct arch *arch = walk->arch;
	uint64_t return_addr;

	if (!walk_knows(walk, arch->fp) || fp % 8 ||
	    fp - walk->regs.value[arch->sp] > FARTHEST_FRAME)
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	if (!walk_read(walk, fp + 8, &return_addr))
		return false;
	if (!walk_follows_call(walk, return_addr & arch->address_mask, callee) ||
	    (walk->mapping->object->file && is_other_function(walk, *callee)))
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	return true;
}

static bool may_skip_frames(const struct walk *walk, uint64_t fp, uint64_t callee)
{
	if (walk->runtime_keeps_fp)
		return is_outside_frame_record(walk, fp);
	return !is_current_function(walk, callee) && has_return_address_below(walk, fp);
}

bool walk_follow_frame_pointer(struct walk *walk, walk_fallback *fallback, void *context)
{
	const struct arch *arch = walk->arch;
	uint64_t fp = walk->regs.value[arch->fp], callee;
	bool has_record = check_frame_record(walk, fp, &callee);

	if (!has_record ||
	    ((fallback || !walk->has_skipped) && may_skip_frames(walk, fp, callee))) {
		if (fallback && fallback(context, walk))
			return true;
		if (!has_record)
			return false;
		walk->has_skipped = true;
	}
	walk->has_followed_fp = true;
	if (!walk_return(walk, fp + 16, -8, -16))
		return false;
	walk->sp_is_inexact = arch->link != NO_REGISTER;
	return true;
}
