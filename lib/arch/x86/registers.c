#include "lib/arch/x86/registers.h"

#include "lib/arch/insn.h"

const uint8_t x86_dwarf_numbers[] = {
	X86_RAX,
	X86_RBX,
	X86_RCX,
	X86_RDX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_RIP,
	/* flags and the six segment registers */
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
};

const uint8_t x86_sigcontext_order[] = { X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13,
					 X86_R14, X86_R15, X86_RDI, X86_RSI, X86_RBP, X86_RBX,
					 X86_RDX, X86_RAX, X86_RCX, X86_RSP };
