/* The slow path: a step that evaluates a whole CFI row, for rows that a union rule cannot hold. */
#include "lib/unwind/expression.h"
#include "lib/unwind/rules.h"

/* False, with the walk stopped, if the caller's value of the register cannot be found. */
static bool recover(struct walk *walk, Dwarf_Frame *row, int number, uint64_t cfa, uint64_t *out)
{
	bool is_callee_saved = number < MAX_REGISTERS && (walk->arch->callee_saved >> number & 1);
	struct expression_result result;
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(row, number, storage, &ops, &count))
		return walk_stop(walk, STACK_BAD_FRAME);
	/* libdw's defaults call some callee-saved registers undefined, so ask the ABI instead. */
	if (!count)
		return is_callee_saved ? walk_register(walk, number, out)
				       : walk_stop(walk, STACK_BAD_FRAME);
	if (!expression_evaluate(walk, ops, count, cfa, &result))
		return false;
	*out = result.number;
	if (result.is_value)
		return true;
	if (is_callee_saved && walk->regs.value[walk->arch->sp] - result.number - 1 < RED_ZONE_SIZE)
		return walk_peek_red_zone(walk, result.number, out) ||
		       walk_register(walk, number, out);
	return walk_read(walk, result.number, out);
}

bool row_step(struct walk *walk, Dwarf_Frame *row)
{
	const struct arch *arch = walk->arch;
	struct registers caller = { 0 };
	struct expression_result cfa;
	bool is_signal_frame;
	uint64_t pc, value;
	Dwarf_Op *ops;
	size_t count;

	if (!row || dwarf_frame_cfa(row, &ops, &count))
		return walk_stop(walk, STACK_BAD_FRAME);
	if (!expression_evaluate(walk, ops, count, 0, &cfa) ||
	    !recover(walk, row, dwarf_frame_info(row, NULL, NULL, &is_signal_frame), cfa.number,
		     &pc))
		return false;
	registers_set(&caller, arch->sp, cfa.number);
	for (int number = 0; number < arch->register_count; number++)
		if (recover(walk, row, number, cfa.number, &value))
			registers_set(&caller, number, value);
	walk->lacks_register = false; /* a lost register matters only if a later rule needs it */

	/* Only a signal may change stacks, and only a leaf may have no frame. */
	if (!is_signal_frame &&
	    caller.value[arch->sp] + walk->interrupted <= walk->regs.value[arch->sp])
		return walk_stop(walk, STACK_BAD_FRAME);
	walk->regs = caller;
	walk_enter_caller(walk, pc, caller.value[arch->sp]);
	walk->interrupted = is_signal_frame;
	return true;
}
