/*
 * Every instruction has four bytes, and only the few that branch or name an address matter here.
 * They are told by their bits, as Capstone 4 knows neither pointer authentication nor the atomics.
 */
#include "lib/probe/func/step.h"

static uint64_t bits(uint32_t word, unsigned int low, unsigned int count)
{
	return word >> low & ((UINT64_C(1) << count) - 1);
}

static uint64_t signed_bits(uint32_t word, unsigned int low, unsigned int count)
{
	uint64_t sign = UINT64_C(1) << (count - 1);

	return (bits(word, low, count) ^ sign) - sign;
}

static void test_register(struct step *step, enum jump_test_kind kind, uint64_t number,
			  uint64_t mask)
{
	step->test = (struct jump_test){ .kind = kind, .mask = mask };
	snprintf(step->tested, sizeof(step->tested), number == 31 ? "\\0" : "%%x%u",
		 (unsigned int)number);
}

static bool describe_direct(struct step *step, uint32_t word)
{
	enum jump_test_kind on_bits = bits(word, 24, 1) ? JUMP_ON_NONZERO : JUMP_ON_ZERO;
	unsigned int low = 5, count = 19;

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		low = 0;
		count = 26;
	} else if ((word & 0xff000000) == 0x54000000) { /* b.cond */
		step->test = (struct jump_test){ .kind = JUMP_ON_ARM64_FLAGS,
						 .condition = bits(word, 0, 4) };
		strcpy(step->tested, "%pstate");
	} else if ((word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
		test_register(step, on_bits, bits(word, 0, 5),
			      word >> 31 ? UINT64_MAX : UINT32_MAX);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		test_register(step, on_bits, bits(word, 0, 5),
			      UINT64_C(1) << (bits(word, 31, 1) << 5 | bits(word, 19, 5)));
		count = 14;
	} else {
		return false;
	}
	step->flow = !low && word >> 31 ? FLOW_CALL : FLOW_JUMP;
	step->target = step->addr + 4 * signed_bits(word, low, count);
	step->probing = PROBING_EMULATED;
	return true;
}

static void describe_indirect(const struct stepper *s, struct step *step, uint32_t word)
{
	static const enum flow flows[] = { FLOW_INDIRECT, FLOW_CALL, FLOW_RETURN, FLOW_UNKNOWN };
	bool authenticates = bits(word, 11, 1);

	step->flow = flows[bits(word, 21, 2)];
	step->probing = authenticates ? PROBING_UNSAFE : PROBING_EMULATED;
	if (step->flow == FLOW_INDIRECT && s->sum_end == step->addr)
		step->flow = FLOW_SWITCH;
	else if (step->flow == FLOW_INDIRECT)
		test_register(step, JUMP_OUTSIDE, bits(word, 5, 5), 0);
}

static void note_addresses(struct stepper *s, struct step *step, uint32_t word)
{
	uint64_t *to = &s->addresses[bits(word, 0, 5)], from = s->addresses[bits(word, 5, 5)];
	uint64_t distance = signed_bits(word, 5, 19) << 2;

	*to = 0;
	if ((word & 0x9f000000) == 0x90000000) { /* adrp */
		*to = (step->addr & ~UINT64_C(0xfff)) + ((distance | bits(word, 29, 2)) << 12);
	} else if ((word & 0x9f000000) == 0x10000000) { /* adr */
		step->reference = step->addr + (distance | bits(word, 29, 2));
		step->takes_address = true;
	} else if ((word & 0xffc00000) == 0x91000000 && from) { /* add, of a page offset */
		step->reference = from + bits(word, 10, 12);
		step->takes_address = true;
	} else if ((word & 0x3b000000) == 0x18000000) { /* ldr, of a literal */
		step->reference = step->addr + distance;
	} else if ((word & 0xff000000) == 0x8b000000) { /* add, of two registers */
		s->sum_end = step_end(step);
	}
}

struct step step_arm64(struct stepper *s, struct bytes code, uint64_t addr)
{
	struct cursor c = cursor_of(code);
	uint32_t word = cursor_u32(&c);
	struct step step = {
		.addr = addr, .size = 4, .flow = FLOW_NEXT, .disturbs = DISTURBS_FRAME
	};

	if (c.overrun || addr % 4)
		return (struct step){ .addr = addr };
	if (describe_direct(&step, word))
		return step;
	if ((word & 0xfe000000) == 0xd6000000) {
		describe_indirect(s, &step, word);
	} else if (word >> 16 == 0 || (word & 0xff800000) == 0xd4000000) { /* udf, brk, hlt, svc */
		step.flow = (word & 0xffe0001f) == 0xd4000001 ? FLOW_NEXT : FLOW_TRAP;
		step.is_padding = !word;
	} else if ((word & 0xfffff01f) == 0xd503201f) { /* nop, bti, paciasp and other hints */
		step.is_padding = true;
		step.disturbs = DISTURBS_NOTHING;
	} else if ((word & 0xffe00000) == 0xd5000000 || (word & 0x3f000000) == 0x08000000) {
		step.probing = PROBING_UNSAFE; /* barriers, system state and exclusive accesses */
	} else {
		step.probing = PROBING_STEPPED;
		note_addresses(s, &step, word);
	}
	return step;
}
