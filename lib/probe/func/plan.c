/*
 * Finds a function's exits. A call ends at a return in the function, in one of its cold parts, or
 * in a function that it tail-calls. So jumps are followed from one range of code (a `part`) to the
 * next, and each return on the way gets a probe. The jump of a tail call gets a probe too: only
 * after it has been hit do the callee's returns belong to the call that is being timed.
 */
#include "lib/probe/func/plan.h"

#include "lib/probe/func/body.h"

#include <inttypes.h>

enum {
	MAX_PARTS = 128,
	MAX_CASES = 1 << 16,
	LONGEST_PADDING = 64
};

struct part {
	struct body body;
	bool is_in_tail_callee, is_broken;
	struct tail_callee callee; /* which one, if `is_in_tail_callee` */
	size_t scanned;		   /* how many of its instructions have been checked for exits */
};

struct planner {
	const struct plan_request *request;
	struct planned_site entry;
	uint64_t loop_addr;
	struct tail_callee callee; /* the tail callee that new parts belong to */
	VEC(struct part *) parts;
	planned_sites *out;
};

static void planner_release(struct planner *p)
{
	vec_for(part, &p->parts) {
		body_release(&(*part)->body);
		free(*part);
	}
	vec_release(&p->parts);
}

static struct part *part_at(struct planner *p, struct code_location location,
			    bool is_in_tail_callee)
{
	struct object_function function;

	vec_for(part, &p->parts)
		if ((*part)->body.image == location.image &&
		    range_holds((*part)->body.range, location.elf_addr))
			return *part;
	if (p->parts.count == MAX_PARTS ||
	    !object_find_function(location.image->object, location.elf_addr, &function))
		return NULL;

	struct part part = { .body = body_of(location.image, function.range),
			     .is_in_tail_callee = is_in_tail_callee,
			     .callee = p->callee };

	vec_push(&p->parts, xcopy(&part, sizeof(part)));
	return vec_last(&p->parts);
}

static struct error *visit(struct planner *p, struct code_location location, bool is_in_tail_callee)
{
	struct part *part = part_at(p, location, is_in_tail_callee);

	if (!part || part->is_broken)
		return error_new(
			ERROR_FAILED,
			"no symbol or unwind table gives the start and end of its code at 0x%" PRIx64,
			location.elf_addr);

	struct error *err = body_explore(&part->body, location.elf_addr);

	part->is_broken = err;
	return err;
}

static struct error *add_exit(struct planner *p, const struct part *part, struct insn insn,
			      enum site_exit exit)
{
	if (insn.probing == PROBING_UNSAFE)
		return error_new(ERROR_FAILED,
				 "the kernel cannot probe the instruction at 0x%" PRIx64 " safely",
				 insn.addr);
	insn.test.before = insn.addr - part->body.range.start;
	insn.test.after = part->body.range.end - insn.addr;
	vec_push(p->out, (struct planned_site){ .image = part->body.image,
						.insn = insn,
						.function = p->request->function,
						.has_arguments = p->entry.has_arguments,
						.is_in_tail_callee = part->is_in_tail_callee,
						.exit = exit,
						.within = part->callee,
						.jumps_to = exit == EXIT_TAIL_CALL
								    ? p->callee
								    : (struct tail_callee){ 0 } });
	return NULL;
}

static bool is_probed_entry(const struct planner *p, struct code_location location)
{
	vec_for(function, &p->request->search->found)
		if (function->location.image == location.image &&
		    function->location.elf_addr == location.elf_addr)
			return true;
	return false;
}

static enum site_exit follow_tail_call(struct planner *p, const struct part *part,
				       const struct insn *insn)
{
	SCOPED(drop_vec) code_locations callees = { 0 };
	enum site_exit exit = EXIT_TAIL_CALL;

	if (p->request->stops_at_tail_calls ||
	    !images_follow(p->request->images, part->body.image, insn, &callees))
		return EXIT_UNFOLLOWED;
	struct code_location named = { part->body.image, insn->target };
	if (!is_probed_entry(p, callees.items[0]) &&
	    call_index_is_called_in_loop(p->request->calls, named))
		return EXIT_UNFOLLOWED;
	/* A callee that is reached through the PLT or the GOT has any number of unknown callers. */
	p->callee =
		(struct tail_callee){ code_location_key(callees.items[0]),
				      callees.items[0].image == named.image
					      ? call_index_count_callers(p->request->calls, named)
					      : SIZE_MAX };
	vec_for(callee, &callees) {
		SCOPED(drop_error) struct error *err = visit(p, *callee, true);

		if (err)
			return EXIT_UNFOLLOWED;
		if (is_probed_entry(p, *callee))
			exit = EXIT_CHAIN;
	}
	return exit;
}

static bool is_named_cold(const struct object_function *function)
{
	return function->name.size &&
	       memmem(function->name.data, function->name.size, ".cold", strlen(".cold"));
}

/*
 * Only a switch's jump table leads to its cases in the cold part. Nothing gives the table's length,
 * so it is taken to end at the first entry that is not an instruction of the function, or of what
 * may be its cold part.
 */
static struct error *visit_cases(struct planner *p, const struct part *part,
				 const struct insn *insn)
{
	struct image *image = part->body.image;
	struct object_function cold;

	for (size_t i = 0; i < MAX_CASES; i++) {
		uint64_t target = table_target(image, insn, i);

		if (body_has_insn(&part->body, target))
			continue;
		if (range_holds(part->body.range, target) ||
		    !object_find_function(image->object, target, &cold) ||
		    (cold.name.size && !is_named_cold(&cold)) ||
		    !range_has_instruction(image, cold.range, target))
			break;
		TRY(visit(p, (struct code_location){ image, target }, part->is_in_tail_callee));
	}
	return NULL;
}

/* Whether a jump out of a range stays in the same function, as into or out of a cold part. */
static bool stays_in_function(const struct planner *p, struct image *image, const struct insn *insn)
{
	const struct body *first = &p->parts.items[0]->body;
	struct object_function target;

	if (image == first->image && range_holds(first->range, insn->target))
		return insn->target != p->request->function->location.elf_addr;
	if (object_is_plt(image->object, insn->target))
		return false;
	return image_has_frame(image, insn->addr) ||
	       (object_find_function(image->object, insn->target, &target) &&
		is_named_cold(&target));
}

static bool loops(const struct planner *p, const struct part *part, const struct insn *insn)
{
	return insn->flow == FLOW_JUMP && !part->is_in_tail_callee &&
	       insn->target >= p->loop_addr && insn->target <= p->entry.insn.addr;
}

/* Assembly may fall through, past any padding, into the next function. */
static struct error *fall_through(struct planner *p, const struct part *part, uint64_t elf_addr)
{
	struct image *image = part->body.image;
	struct insn insn = image_insn(image, elf_addr);
	struct object_function next;

	while (!object_find_function(image->object, insn.addr, &next) && insn.is_padding &&
	       insn.addr < elf_addr + LONGEST_PADDING)
		insn = image_insn(image, insn_end(&insn));
	return visit(p, (struct code_location){ image, insn.addr }, part->is_in_tail_callee);
}

static struct error *scan_insn(struct planner *p, const struct part *part, struct insn insn)
{
	struct image *image = part->body.image;
	bool leaves = insn.flow == FLOW_JUMP && !range_holds(part->body.range, insn.target);

	p->callee = part->callee;

	if (insn_end(&insn) == part->body.range.end && insn_continues(&insn) &&
	    insn.flow != FLOW_CALL && !insn.is_padding)
		TRY(fall_through(p, part, insn_end(&insn)));
	if (loops(p, part, &insn))
		return add_exit(p, part, insn, EXIT_LOOP);
	if (insn.flow == FLOW_RETURN)
		return add_exit(p, part, insn, EXIT_RETURN);
	if (insn.flow == FLOW_SWITCH)
		return visit_cases(p, part, &insn);
	if (leaves && stays_in_function(p, image, &insn))
		return visit(p, (struct code_location){ image, insn.target },
			     part->is_in_tail_callee);
	if (leaves || (insn.flow == FLOW_INDIRECT && !image_has_frame(image, insn.addr)))
		return add_exit(p, part, insn, follow_tail_call(p, part, &insn));
	return NULL;
}

/* Scanning one part can add steps to any other. */
static struct part *unfinished_part(const struct planner *p)
{
	vec_for(part, &p->parts)
		if (!(*part)->is_broken && (*part)->scanned < (*part)->body.insns.count)
			return *part;
	return NULL;
}

static struct error *plan_exits(struct planner *p)
{
	size_t before = p->out->count;

	TRY(visit(p, p->request->function->location, false));
	for (struct part *part; (part = unfinished_part(p));) {
		SCOPED(drop_error)
		struct error *err = scan_insn(p, part, part->body.insns.items[part->scanned++]);

		/*
		 * Errors in a tail callee are ignored. A call that takes an exit which we missed is
		 * counted as unclosed.
		 */
		if (err && !part->is_in_tail_callee)
			return MOVE(err);
	}
	for (size_t i = before; i < p->out->count && p->request->jumpers; i++)
		if (site_is_pointer_jump(&p->out->items[i]))
			vec_push(p->request->jumpers, p->request->function);
	for (size_t i = before; i < p->out->count; i++)
		if (p->out->items[i].exit == EXIT_RETURN ||
		    p->out->items[i].exit == EXIT_UNFOLLOWED)
			return NULL;
	return error_new(ERROR_FAILED, "it never returns");
}

/*
 * Finds only the jumps back to the entry. A function that cannot be fully decoded is no error here:
 * its calls can still be counted at its entry.
 */
static struct error *plan_loops(struct planner *p)
{
	SCOPED(drop_error) struct error *err = visit(p, p->request->function->location, false);

	if (err)
		return NULL;
	vec_for(insn, &p->parts.items[0]->body.insns)
		if (loops(p, p->parts.items[0], insn))
			TRY(add_exit(p, p->parts.items[0], *insn, EXIT_LOOP));
	return NULL;
}

struct error *plan_function(const struct plan_request *request, planned_sites *out)
{
	SCOPED(planner_release) struct planner p = { .request = request, .out = out };

	TRY(plan_entry(request->function, &p.entry, &p.loop_addr));
	vec_push(out, p.entry);
	if (!request->wants_exits)
		return plan_loops(&p);
	if (request->function->convention == CONVENTION_GO_STACK)
		return error_new(
			ERROR_FAILED,
			"timing calls needs a program built with Go 1.17 or later (1.18 on arm64), which keeps the goroutine in a register");
	return plan_exits(&p);
}
