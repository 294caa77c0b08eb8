#include "lib/unwind/expression.h"

#include <dwarf.h>

enum {
	STACK_LIMIT = 32,
	MAX_OPERATIONS = 512
};

/* The DWARF expression stack. Once `fault` is set it stays set, so it is checked only once. */
struct machine_stack {
	uint64_t items[STACK_LIMIT];
	size_t count;
	bool fault;
};

static void push(struct machine_stack *s, uint64_t value)
{
	if (s->count < STACK_LIMIT)
		s->items[s->count++] = value;
	else
		s->fault = true;
}

static uint64_t peek(struct machine_stack *s, uint64_t depth)
{
	s->fault |= depth >= s->count;
	return s->fault ? 0 : s->items[s->count - 1 - depth];
}

static uint64_t pop(struct machine_stack *s)
{
	uint64_t value = peek(s, 0);

	s->count -= !s->fault;
	return value;
}

static uint64_t apply_binary(struct machine_stack *s, uint8_t atom)
{
	uint64_t b = pop(s), a = pop(s);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		s->fault |= !b;
		return !b ? 0 : b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
	case DW_OP_mod:
		s->fault |= !b;
		return b ? a % b : 0;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		s->fault = true;
		return 0;
	}
}

/* The operations that need nothing but the stack. */
static void apply_pure(struct machine_stack *s, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(s, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(s, op->number);
		break;
	case DW_OP_plus_uconst:
		push(s, pop(s) + op->number);
		break;
	case DW_OP_neg:
		push(s, -pop(s));
		break;
	case DW_OP_not:
		push(s, ~pop(s));
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(s, peek(s, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(s);
		break;
	case DW_OP_swap: {
		uint64_t top = pop(s), below = pop(s);

		push(s, top);
		push(s, below);
		break;
	}
	case DW_OP_rot: {
		uint64_t top = pop(s), second = pop(s), third = pop(s);

		push(s, top);
		push(s, third);
		push(s, second);
		break;
	}
	case DW_OP_abs: {
		uint64_t value = pop(s);

		push(s, (int64_t)value < 0 ? -value : value);
		break;
	}
	case DW_OP_nop:
		break;
	default:
		push(s, apply_binary(s, op->atom));
	}
}

static bool push_register(struct walk *walk, struct machine_stack *s, uint64_t number,
			  uint64_t offset)
{
	uint64_t value;

	if (!walk_register(walk, number, &value))
		return false;
	push(s, value + offset);
	return true;
}

static bool dereference(struct walk *walk, struct machine_stack *s, uint64_t size)
{
	uint64_t value;

	if (!walk_read(walk, pop(s), &value))
		return false;
	push(s, size < 8 ? value & ((UINT64_C(1) << 8 * size) - 1) : value);
	return true;
}

/* The index of the operation that a jump leads to; `count` for the end. */
static size_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
	uint64_t target = jump->offset + 3 + (int16_t)jump->number;
	size_t i = 0;

	while (i < count && ops[i].offset != target)
		i++;
	return i;
}

bool expression_evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t cfa,
			 struct expression_result *out)
{
	struct machine_stack s = { 0 };
	bool ok = true;

	out->is_value = false;
	for (size_t next = 0, executed = 0; ok && next < count && !s.fault;
	     s.fault |= ++executed > MAX_OPERATIONS) {
		const Dwarf_Op *op = &ops[next++];

		switch (op->atom) {
		case DW_OP_call_frame_cfa:
			push(&s, cfa);
			break;
		case DW_OP_breg0 ... DW_OP_breg31:
			ok = push_register(walk, &s, op->atom - DW_OP_breg0, op->number);
			break;
		case DW_OP_bregx:
			ok = push_register(walk, &s, op->number, op->number2);
			break;
		case DW_OP_regx:
			ok = push_register(walk, &s, op->number, 0);
			out->is_value = true;
			break;
		case DW_OP_stack_value:
			out->is_value = true;
			break;
		case DW_OP_deref:
		case DW_OP_deref_size:
			ok = dereference(walk, &s, op->atom == DW_OP_deref ? 8 : op->number);
			break;
		case DW_OP_bra:
		case DW_OP_skip:
			if (op->atom == DW_OP_skip || pop(&s))
				next = jump_target(ops, count, op);
			break;
		default:
			apply_pure(&s, op);
		}
	}
	out->number = pop(&s);
	return ok && (!s.fault || walk_stop(walk, STACK_BAD_FRAME));
}
