/* arm64 as the host. lib/arch/x86/host.h explains each name. Include lib/arch/host.h instead. */
#pragma once

#include <elf.h>
#include <stdbool.h>

enum {
	HOST_MACHINE = EM_AARCH64,
	HOST_COMPAT_MACHINE = EM_AARCH64, /* the kernel has no uprobes for 32-bit programs */

	HOST_REG_SP = 31,
	HOST_REG_PC = 32,
	HOST_REG_GOROUTINE = 28,

	HOST_DWARF_SP = 31,
	HOST_CALL_FRAME_SIZE = 0,

	HOST_XOL_SLOT_SIZE = 4,
	HOST_TRAP_ADVANCE = 0,

	/* Some kernels hang the target on a watchpoint whose event has a BPF program. */
	HOST_HAS_WATCHPOINTS = false,
};

#define HOST_SAMPLE_REGS ((UINT64_C(2) << HOST_REG_PC) - 1)

#define HOST_PT_REGS                                                                            \
	"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", \
		"x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24",    \
		"x25", "x26", "x27", "x28", "x29", "x30", "sp", "pc"
#define HOST_PC_NAME "pc"

#define HOST_THREAD_POINTER_FIELD "task_struct.thread.uw.tp_value"

#define HOST_C_ARGUMENTS "x0 x1 x2 x3 x4 x5 x6 x7"
#define HOST_GO_ARGUMENTS "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15"

#define HOST_FETCH_RETURN_ADDRESS "%x30"
#define HOST_FETCH_LAST_RETURN_ADDRESS "%x30" /* just after a return */
#define HOST_FETCH_GOROUTINE "%x28"

#define HOST_ASM_EMULATED "b 1f\n1: ret\n"
#define HOST_ASM_STEPPED "mov x9, x9\nret\n"

#define HOST_ASM_EMULATED_NOP "b 1f\n1:"

/* There are no watchpoints to see it. */
#define HOST_WRITE_WITH_ARGUMENTS(byte, first, second, third, fourth) ((void)0)

#define HOST_TRIPLET "aarch64-linux-gnu"
#define HOST_32_BIT_FOLDERS "/usr/lib/arm-linux-gnueabihf"

/* libunwind gives UNW_REG_IP the number of the link register here. */
#define HOST_LIBUNWIND_PC UNW_AARCH64_PC
