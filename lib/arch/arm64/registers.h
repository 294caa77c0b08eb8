/* The general registers of arm64, for code that handles its samples on any host. */
#pragma once

#include <stdint.h>

/* DWARF, sample_regs_user and the kernel's struct sigcontext all number them this way. */
enum {
	ARM64_X0,
	ARM64_X16 = 16, /* PLT stubs use this one and the next */
	ARM64_X17,
	ARM64_X19 = 19, /* the first callee-saved register */
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
};

/* Pointer authentication signs a return address in the bits above these. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
