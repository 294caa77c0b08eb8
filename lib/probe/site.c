#include "lib/probe/site.h"

/* The low bit of a condition negates it, on both machines. */
static bool x86_condition_holds(uint8_t condition, uint64_t flags)
{
	bool carry = flags & 1, parity = flags & 4, zero = flags & 0x40, sign = flags & 0x80;
	bool overflow = flags & 0x800, less = sign != overflow;
	const bool holds[] = { overflow, carry,	 zero, carry || zero,
			       sign,	 parity, less, less || zero };

	return holds[condition >> 1 & 7] != (condition & 1);
}

static bool arm64_condition_holds(uint8_t condition, uint64_t flags)
{
	bool sign = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	bool overflow = flags >> 28 & 1, at_least = sign == overflow;
	const bool holds[] = { zero,
			       carry,
			       sign,
			       overflow,
			       carry && !zero,
			       at_least,
			       at_least && !zero,
			       !(condition & 1) };

	return holds[condition >> 1 & 7] != (condition & 1);
}

bool jump_is_taken(const struct jump_test *test, uint64_t tested, uint64_t runtime_addr)
{
	switch (test->kind) {
	case JUMP_ON_X86_FLAGS:
		return x86_condition_holds(test->condition, tested);
	case JUMP_ON_ARM64_FLAGS:
		return arm64_condition_holds(test->condition, tested);
	case JUMP_ON_ZERO:
		return !(tested & test->mask);
	case JUMP_ON_NONZERO:
		return tested & test->mask;
	case JUMP_OUTSIDE:
		return tested <= runtime_addr - test->before ||
		       tested >= runtime_addr + test->after;
	default:
		return true;
	}
}

struct site_hit site_hit_decode(const code_sites *sites, const struct fetch_plan *plan,
				struct bytes record, uint64_t runtime_addr)
{
	/* Above these bits, arm64 may have signed a return address. */
	const uint64_t address_bits = (UINT64_C(1) << 48) - 1;
	uint64_t words[SITE_WORDS];

	if (!fetch_plan_read_words(plan, record, words, SITE_WORDS) ||
	    words[WORD_SITE] >= sites->count)
		return (struct site_hit){ 0 };

	const struct code_site *site = &sites->items[words[WORD_SITE]];

	return (struct site_hit){
		.site = site,
		.exit = jump_is_taken(&site->test, words[WORD_TESTED], runtime_addr) ? site->exit
										     : EXIT_NONE,
		.goroutine = words[WORD_GOROUTINE],
		.position = words[WORD_STACK_POINTER] - words[WORD_STACK_TOP],
		.stack_pointer = words[WORD_STACK_POINTER],
		.return_addr = words[WORD_RETURN_ADDRESS] & address_bits,
	};
}
