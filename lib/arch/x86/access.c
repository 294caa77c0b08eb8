#include "lib/arch/x86/access.h"

#include <Zydis/Zydis.h>

static const char *name_of(ZydisRegister reg)
{
	const char *name = reg ? ZydisRegisterGetString(reg) : NULL;

	/* rax is called ax, but r8 is r8. */
	return name && name[1] > '9' ? name + 1 : name;
}

struct memory_access x86_memory_access(struct bytes code)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code.size ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &insn, operands)))
		return (struct memory_access){ 0 };

	bool is_plain = insn.address_width == 64 &&
			insn.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
			insn.mnemonic != ZYDIS_MNEMONIC_NOP &&
			insn.meta.category != ZYDIS_CATEGORY_PREFETCH &&
			insn.meta.category != ZYDIS_CATEGORY_PREFETCHWT1 &&
			insn.avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED &&
			!strstr(ZydisMnemonicGetString(insn.mnemonic), "mask");

	for (const ZydisDecodedOperand *op = operands;
	     is_plain && op < operands + insn.operand_count_visible; op++)
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
		    op->mem.segment != ZYDIS_REGISTER_FS && op->mem.segment != ZYDIS_REGISTER_GS)
			return (struct memory_access){
				.length = insn.length,
				.size = MIN(op->size / 8, 64),
				.is_write = op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
				.is_locked = (insn.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
					     insn.mnemonic == ZYDIS_MNEMONIC_XCHG,
				.base = name_of(op->mem.base),
				.index = name_of(op->mem.index),
				.scale = op->mem.scale,
				.offset = op->mem.disp.value +
					  (op->mem.base == ZYDIS_REGISTER_RIP ? insn.length : 0),
			};
	return (struct memory_access){ .length = insn.length };
}
