#include "lib/arch/decode.h"

#include "lib/arch/arm64/decode.h"
#include "lib/arch/x86/decode.h"

struct insn insn_decode(uint16_t machine, struct bytes code, uint64_t addr,
			struct insn_history *history)
{
	if (machine == EM_X86_64)
		return x86_decode(code, addr, history);
	if (machine == EM_AARCH64)
		return arm64_decode(code, addr, history);
	return (struct insn){ .addr = addr };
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
