/* The general registers of x86-64, for code that handles its samples on any host. */
#pragma once

#include <stdint.h>

/* Their DWARF numbers. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP
};

enum {
	X86_PERF_REG_IP = 8, /* in the numbering of sample_regs_user */
	X86_PERF_REG_COUNT = 24,
};

/* The DWARF number for each of sample_regs_user's numbers, or NO_REGISTER. */
extern const uint8_t x86_dwarf_numbers[X86_PERF_REG_COUNT];

/* DWARF numbers in the order of the kernel's struct sigcontext, where rip follows them. */
extern const uint8_t x86_sigcontext_order[X86_RIP];
