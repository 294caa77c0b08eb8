/*
 * Chooses the instruction at which a function's entry is probed. That is not always its first: the
 * probe moves forward past Go's stack check, past instructions that the kernel cannot probe safely,
 * and on to a push, as long as nothing on the way changes what the probe fetches.
 */
#include "lib/base/text.h"
#include "lib/probe/func/plan.h"

enum {
	LONGEST_STACK_CHECK = 10, /* these three count instructions */
	LONGEST_SPILL = 64,
	MAX_SKIPPED_INSNS = 16,
};

/* Whether the code at `elf_addr` spills the arguments and then calls runtime.morestack. */
static bool grows_stack(struct image *image, uint64_t elf_addr)
{
	struct insn insn = image_insn(image, elf_addr);
	struct go_function callee;

	for (int i = 0; i < LONGEST_SPILL && insn.flow == FLOW_NEXT; i++)
		insn = image_insn(image, insn_end(&insn));
	return insn.flow == FLOW_CALL &&
	       go_table_find(object_go_table(image->object), insn.target, &callee) &&
	       text_starts_with(callee.name, "runtime.morestack");
}

/*
 * After growing the stack, or after a preemption, Go restarts the function from its first
 * instruction. A probe must come after the stack check, or it would count such a call twice.
 */
static uint64_t after_stack_check(struct image *image, uint64_t start)
{
	struct insn insn = image_insn(image, start);

	for (int i = 0; i < LONGEST_STACK_CHECK && insn_continues(&insn); i++) {
		if (insn.flow == FLOW_JUMP && !grows_stack(image, insn.target))
			break;
		if (insn.flow == FLOW_JUMP)
			start = insn_end(&insn);
		insn = image_insn(image, insn_end(&insn));
	}
	return start;
}

/* The kernel emulates a push, at a fraction of the cost of single-stepping an instruction. */
static struct insn prefer_push(struct image *image, struct insn first)
{
	struct insn insn = first;

	for (int i = 0; i < MAX_SKIPPED_INSNS && insn.flow == FLOW_NEXT && !insn.clobbers; i++)
		insn = image_insn(image, insn_end(&insn));
	return insn.is_push && insn.probing != PROBING_UNSAFE ? insn : first;
}

struct error *plan_entry(const struct found_function *function, struct planned_site *out,
			 uint64_t *loop_addr)
{
	struct image *image = function->location.image;
	uint64_t start = function->location.elf_addr;

	*loop_addr = function->is_go ? after_stack_check(image, start) : start;
	*out = (struct planned_site){ .image = image,
				      .insn = image_insn(image, *loop_addr),
				      .function = function,
				      .is_entry = true,
				      .has_arguments = function->convention != CONVENTION_UNKNOWN };
	for (int i = 0; out->insn.probing == PROBING_UNSAFE; i++) {
		if (i == MAX_SKIPPED_INSNS || out->insn.flow != FLOW_NEXT ||
		    out->insn.clobbers == CLOBBERS_FRAME)
			return error_new(
				ERROR_FAILED,
				"it starts with an instruction that cannot be probed safely");
		out->has_arguments &=
			out->insn.is_padding || (!out->insn.clobbers && !function->is_go);
		out->insn = image_insn(image, insn_end(&out->insn));
	}
	if (!function->is_go)
		out->insn = prefer_push(image, out->insn);
	return NULL;
}

struct argument_request argument_request_at(const struct planned_site *site,
					    struct debuginfo *debuginfo)
{
	const struct found_function *function = site->function;

	return (struct argument_request){
		.debuginfo = debuginfo,
		.image = site->is_entry ? site->image : function->location.image,
		.elf_addr = site->insn.addr,
		.function = function->readable,
		.is_entry = !site->line,
		.follows_abi = site->has_arguments && function->convention == CONVENTION_C,
		.line = site->line,
		.entry_addr = function->location.elf_addr,
		.result_register =
			site->image->object->file->header.e_machine == EM_AARCH64 ? "x0" : "ax",
	};
}
