#include "lib/runtime/vm/scan.h"

#include "lib/arch/x86/decode.h"

enum {
	LONGEST_INSTRUCTION = 15,
	LONGEST_SCAN = 12,	/* enough for the checks before a prologue, and for an epilogue */
	LONGEST_FILE_SCAN = 48, /* a builtin may run for long without a frame */
};

static struct bytes code_at(struct scan *s, uint64_t addr)
{
	if (s->mapping)
		return mapping_code(s->mapping, addr);
	if (addr < s->window_addr || addr + LONGEST_INSTRUCTION > s->window_addr + s->window_size) {
		s->window_addr = addr;
		s->window_size = vm_read_some(s->vm, addr, s->window, sizeof(s->window));
	}
	return (struct bytes){ s->window + (addr - s->window_addr),
			       s->window_size - (addr - s->window_addr) };
}

bool scan_next(struct scan *s)
{
	struct insn *insn = &s->insn;

	s->sp += insn->effect == EFFECT_ADD_SP	  ? insn->amount
		 : insn->effect == EFFECT_PUSH_FP ? -8
		 : insn->effect == EFFECT_POP_FP  ? 8
						  : 0;
	insn->effect = EFFECT_NONE;
	if (scan_has_left(s))
		return false;
	*insn = x86_decode(code_at(s, s->next), s->next, NULL);
	s->count++;
	s->next = insn->flow == FLOW_JUMP && !insn_continues(insn) ? insn->target : insn_end(insn);
	return insn->size;
}

bool vm_follows_call(struct vm *vm, uint64_t addr)
{
	uint8_t code[7];

	if (!vm_read(vm, addr - sizeof(code), code, sizeof(code)))
		return false;
	for (size_t size = 2; size <= sizeof(code); size++)
		if (x86_is_indirect_call((struct bytes){ code + sizeof(code) - size, size }))
			return true;
	return code[sizeof(code) - 5] == 0xe8;
}

uint32_t scan_frameless_size(struct vm *vm, const struct mapping *mapping, struct code_range range,
			     uint64_t pc)
{
	struct scan s = { .vm = vm, .mapping = mapping, .range = range, .next = pc };

	while (s.count < (mapping ? LONGEST_FILE_SCAN : LONGEST_SCAN) && scan_next(&s)) {
		enum frame_effect effect = s.insn.effect;

		/* After push %rbp, the walk finds the caller's rbp unchanged in the register. */
		if (effect == EFFECT_FP_FROM_SP && !s.insn.amount)
			return s.sp ? 0 : 16;
		if (effect == EFFECT_PUSH_FP || s.insn.flow == FLOW_RETURN ||
		    (s.insn.flow == FLOW_INDIRECT && mapping))
			return s.sp >= 0 && s.sp < 1024 ? s.sp + 8 : 0;
		if ((effect != EFFECT_NONE && effect != EFFECT_ADD_SP) ||
		    (s.insn.flow != FLOW_NEXT && s.insn.flow != FLOW_JUMP))
			break;
	}
	return 0;
}
