/* x86-64 as the host. Include lib/arch/host.h instead. */
#pragma once

#include <elf.h>
#include <stdbool.h>

enum {
	HOST_MACHINE = EM_X86_64,
	HOST_COMPAT_MACHINE = EM_386, /* 32-bit programs can have uprobes too */

	/* Registers, as perf_event_open(2) numbers them in sample_regs_user. */
	HOST_REG_SP = 7,
	HOST_REG_PC = 8,
	HOST_REG_GOROUTINE = 22, /* r14, in which Go code keeps its current g */

	HOST_DWARF_SP = 7,
	HOST_CALL_FRAME_SIZE = 8, /* what a call instruction pushes */

	HOST_XOL_SLOT_SIZE = 128, /* the kernel's UPROBE_XOL_SLOT_BYTES */
	HOST_TRAP_ADVANCE = 1,	  /* how far the pc is past a uprobe's breakpoint in its handler */

	HOST_HAS_WATCHPOINTS = true,
};

/* sample_regs_user for unwinding: all general registers, without the flags and segments. */
#define HOST_SAMPLE_REGS UINT64_C(0xff01ff)

/* The members of struct pt_regs in order, as uprobe_events names them. */
#define HOST_PT_REGS                                                                              \
	"r15", "r14", "r13", "r12", "bp", "bx", "r11", "r10", "r9", "r8", "ax", "cx", "dx", "si", \
		"di", "orig_ax", "ip", "cs", "flags", "sp"
#define HOST_PC_NAME "ip"

/* Where the kernel keeps a thread's TLS pointer, as a path into its BTF. */
#define HOST_THREAD_POINTER_FIELD "task_struct.thread.fsbase"

/* Argument registers, in the syntax of SDT notes. */
#define HOST_C_ARGUMENTS "%rdi %rsi %rdx %rcx %r8 %r9"
#define HOST_GO_ARGUMENTS "%rax %rbx %rcx %rdi %rsi %r8 %r9 %r10 %r11"

/* What a uprobe on a function's entry or exit fetches, in the syntax of uprobe_events. */
#define HOST_FETCH_RETURN_ADDRESS "+0(%sp)"
#define HOST_FETCH_LAST_RETURN_ADDRESS "-8(%sp)" /* just after a return */
#define HOST_FETCH_GOROUTINE "%r14"

/*
 * The bodies of two functions on which lib/probe/cost.c measures the cost of a uprobe. The kernel
 * emulates the first instruction of one, and single-steps that of the other.
 */
#define HOST_ASM_EMULATED "jmp 1f\n1: ret\n"
#define HOST_ASM_STEPPED "ret\n"

/* It does nothing, and a uprobe on it is cheap. */
#define HOST_ASM_EMULATED_NOP "jmp 1f\n1:"

/* Writes to a byte while four values are in the argument registers, for a watchpoint to sample. */
#define HOST_WRITE_WITH_ARGUMENTS(byte, first, second, third, fourth) \
	__asm__ volatile("movb $1, %0"                                \
			 : "=m"(*(byte))                              \
			 : "D"(first), "S"(second), "d"(third), "c"(fourth))

/* Where Debian keeps shared libraries. */
#define HOST_TRIPLET "x86_64-linux-gnu"
#define HOST_32_BIT_FOLDERS \
	"/lib/i386-linux-gnu:/usr/lib/i386-linux-gnu:/lib32:/usr/lib32:/usr/libx32"

/* The register number by which libunwind asks for the program counter. */
#define HOST_LIBUNWIND_PC UNW_REG_IP
