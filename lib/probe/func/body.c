#include "lib/probe/func/body.h"

#include <inttypes.h>

enum mark {
	MARK_UNSEEN,
	MARK_START,
	MARK_INSIDE,
	MARK_AFTER_LOCK, /* a single-threaded C library jumps over the lock prefix to here */
};

enum {
	LARGEST_BODY = 16 << 20,
	LOCK_PREFIX = 0xf0,
	CASES_TO_CHECK = 4 /* a jump is a switch if one of these first cases is in the range */
};

typedef VEC(uint64_t) address_vec;

void body_release(struct body *body)
{
	vec_release(&body->insns);
	free(body->marks);
}

static uint8_t *mark_at(const struct body *body, uint64_t elf_addr)
{
	return &body->marks[elf_addr - body->range.start];
}

bool body_has_insn(const struct body *body, uint64_t elf_addr)
{
	return range_holds(body->range, elf_addr) && *mark_at(body, elf_addr) == MARK_START;
}

static struct error *decode_error(const char *what, uint64_t elf_addr)
{
	return error_new(ERROR_FAILED, "it has %s at 0x%" PRIx64, what, elf_addr);
}

bool range_has_instruction(struct image *image, struct code_range range, uint64_t elf_addr)
{
	struct insn insn = image_insn(image, range.start);

	while (insn.flow != FLOW_UNKNOWN && insn.addr < elf_addr)
		insn = image_insn(image, insn_end(&insn));
	return insn.flow != FLOW_UNKNOWN && insn.addr == elf_addr;
}

uint64_t table_target(struct image *image, const struct insn *jump, size_t index)
{
	struct cursor c = cursor_of(elf_file_bytes_at(image->object->file, jump->reference));

	if (!jump->is_indexed || !jump->reference)
		return 0;
	if (!jump->is_relative)
		return image_pointer(image, jump->reference + index * sizeof(uint64_t));
	cursor_take(&c, index, sizeof(int32_t));
	return jump->reference + cursor_int(&c, sizeof(int32_t));
}

static struct error *add_insn(struct body *body, struct insn insn)
{
	const uint8_t *code = elf_file_bytes_at(body->image->object->file, insn.addr).data;

	if (insn.flow == FLOW_UNKNOWN || insn_end(&insn) > body->range.end)
		return decode_error("an instruction that cannot be decoded", insn.addr);
	for (uint64_t addr = insn.addr + 1; addr < insn_end(&insn); addr++) {
		bool follows_lock = addr == insn.addr + 1 && *code == LOCK_PREFIX;

		if (*mark_at(body, addr) && follows_lock)
			break;
		if (*mark_at(body, addr))
			return decode_error("instructions that overlap", addr);
		*mark_at(body, addr) = follows_lock ? MARK_AFTER_LOCK : MARK_INSIDE;
	}
	*mark_at(body, insn.addr) = MARK_START;
	for (size_t i = 0; insn.is_indexed && i < CASES_TO_CHECK; i++) {
		uint64_t target = table_target(body->image, &insn, i);

		if (range_holds(body->range, target) && target != body->range.start)
			insn.flow = FLOW_SWITCH;
	}
	vec_push(&body->insns, insn);
	return NULL;
}

static struct error *follow_run(struct body *body, uint64_t elf_addr, address_vec *pending)
{
	while (range_holds(body->range, elf_addr)) {
		if (*mark_at(body, elf_addr) == MARK_INSIDE)
			return decode_error("instructions that overlap", elf_addr);
		if (*mark_at(body, elf_addr))
			break;

		struct insn insn = image_insn(body->image, elf_addr);

		TRY(add_insn(body, insn));
		if (insn.flow == FLOW_JUMP)
			vec_push(pending, insn.target);
		if (!insn_continues(&insn))
			break;
		elf_addr = insn_end(&insn);
	}
	return NULL;
}

static struct error *follow(struct body *body, uint64_t elf_addr)
{
	SCOPED(drop_vec) address_vec pending = { 0 };

	vec_push(&pending, elf_addr);
	while (pending.count)
		TRY(follow_run(body, pending.items[--pending.count], &pending));
	return NULL;
}

static bool has_flow(const struct body *body, enum flow flow)
{
	vec_for(insn, &body->insns)
		if (insn->flow == flow)
			return true;
	return false;
}

static bool jumps_indirectly(const struct body *body)
{
	return has_flow(body, FLOW_SWITCH) || has_flow(body, FLOW_INDIRECT);
}

/*
 * Whether the instruction refers to data inside the function's own range. The only other reason for
 * code to refer to an address within itself is a computed jump.
 */
static bool refers_to_data(const struct body *body, const struct insn *insn, bool has_computed_jump)
{
	if (!range_holds(body->range, insn->reference) || insn->reference == body->range.start)
		return false;
	/* The base of a computed jump is code, unless it reads as a jump table. */
	if (insn->is_indexed)
		return range_holds(body->range, table_target(body->image, insn, 0));
	return !insn->takes_address || !has_computed_jump;
}

/*
 * Whether the range may have blocks that no direct jump leads to: the cases of a switch, the
 * landing pads of exceptions, or the code at which Go resumes after a recover().
 */
static bool has_hidden_blocks(const struct body *body)
{
	struct object *object = body->image->object;
	bool has_computed_jump = jumps_indirectly(body);

	vec_for(insn, &body->insns)
		if (refers_to_data(body, insn, has_computed_jump))
			return false;
	return has_computed_jump ||
	       (has_flow(body, FLOW_CALL) &&
		(object_go_table(object)->format ||
		 elf_file_section_bytes(object->file, ".gcc_except_table").size));
}

static struct error *check_references(const struct body *body)
{
	bool has_computed_jump = jumps_indirectly(body);

	vec_for(insn, &body->insns) {
		if (!range_holds(body->range, insn->reference))
			continue;

		enum mark mark = *mark_at(body, insn->reference);
		bool is_data = refers_to_data(body, insn, has_computed_jump);

		if (is_data ? mark != MARK_UNSEEN && !(mark == MARK_START && insn->takes_address)
			    : mark == MARK_INSIDE)
			return decode_error("data among its instructions", insn->reference);
		if (is_data && has_flow(body, FLOW_SWITCH))
			return decode_error("both a switch and data", insn->reference);
	}
	return NULL;
}

struct error *body_explore(struct body *body, uint64_t elf_addr)
{
	size_t before = body->insns.count;

	if (body->range.end - body->range.start > LARGEST_BODY)
		return decode_error("more than 16 MiB of code", body->range.start);
	body->marks = body->marks ?: xcalloc(body->range.end - body->range.start, 1);
	TRY(follow(body, elf_addr));
	if (body->insns.count == before)
		return NULL;
	if (!body->has_swept_gaps && has_hidden_blocks(body)) {
		body->has_swept_gaps = true;
		for (uint64_t addr = body->range.start; addr < body->range.end; addr++)
			if (!*mark_at(body, addr))
				TRY(follow(body, addr));
	}
	return check_references(body);
}
