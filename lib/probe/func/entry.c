#include "lib/base/text.h"
#include "lib/probe/func/plan.h"

enum {
	LONGEST_STACK_CHECK = 10, /* in instructions, as are the next */
	LONGEST_SPILL = 64,
	LONGEST_SLIDE = 16,
};

/* Whether the code there saves the arguments and then has Go's runtime grow the stack. */
static bool grows_stack(struct image *image, uint64_t elf_addr)
{
	struct step step = image_step(image, elf_addr);
	struct go_function callee;

	for (int i = 0; i < LONGEST_SPILL && step.flow == FLOW_NEXT; i++)
		step = image_step(image, step_end(&step));
	return step.flow == FLOW_CALL &&
	       go_table_find(object_go_table(image->object), step.target, &callee) &&
	       text_starts_with(callee.name, "runtime.morestack");
}

/* After growing the stack, or after a preemption, Go starts the function again. */
static uint64_t after_stack_check(struct image *image, uint64_t start)
{
	struct step step = image_step(image, start);

	for (int i = 0; i < LONGEST_STACK_CHECK && step_continues(&step); i++) {
		if (step.flow == FLOW_JUMP && !grows_stack(image, step.target))
			break;
		if (step.flow == FLOW_JUMP)
			start = step_end(&step);
		step = image_step(image, step_end(&step));
	}
	return start;
}

/* The kernel emulates a push, at a fraction of what it takes to step over another instruction. */
static struct step prefer_push(struct image *image, struct step first)
{
	struct step step = first;

	for (int i = 0; i < LONGEST_SLIDE && step.flow == FLOW_NEXT && !step.disturbs; i++)
		step = image_step(image, step_end(&step));
	return step.is_push && step.probing != PROBING_UNSAFE ? step : first;
}

struct error *plan_entry(const struct found_function *function, struct planned_site *out,
			 uint64_t *loop_addr)
{
	struct image *image = function->place.image;
	uint64_t start = function->place.elf_addr;

	*loop_addr = function->is_go ? after_stack_check(image, start) : start;
	*out = (struct planned_site){ .image = image,
				      .step = image_step(image, *loop_addr),
				      .function = function,
				      .is_entry = true,
				      .has_arguments = function->convention != CONVENTION_UNKNOWN };
	for (int i = 0; out->step.probing == PROBING_UNSAFE; i++) {
		if (i == LONGEST_SLIDE || out->step.flow != FLOW_NEXT ||
		    out->step.disturbs == DISTURBS_FRAME)
			return error_new(
				ERROR_FAILED,
				"it starts with an instruction that cannot be probed safely");
		out->has_arguments &=
			out->step.is_padding || (!out->step.disturbs && !function->is_go);
		out->step = image_step(image, step_end(&out->step));
	}
	if (!function->is_go)
		out->step = prefer_push(image, out->step);
	return NULL;
}
