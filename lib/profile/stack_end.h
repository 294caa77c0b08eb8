/* Why a stack stops where it does. The numbers are stored in recordings: only append. */
#pragma once

enum stack_end {
	STACK_COMPLETE,	      /* it reaches the thread's outermost frame */
	STACK_NOT_RECORDED,   /* the event takes no stacks */
	STACK_CUT,	      /* the stack is deeper than the stack copy */
	STACK_CUT_AT_GAP,     /* the copy ends early, at a page that is not in memory */
	STACK_OFF_STACK,      /* it continues in other memory, as from a sigaltstack */
	STACK_NO_UNWIND_INFO, /* code with neither CFI nor a frame pointer */
	STACK_NO_FILE,	      /* code whose ELF file is not available */
	STACK_UNMAPPED,	      /* an address in no known mapping */
	STACK_BAD_FRAME,      /* the unwind rules give an invalid frame, or a loop */
	STACK_FRAME_POINTER,  /* the kernel's frame-pointer walk stopped short of the root */
	STACK_NO_USER_STACK,  /* the thread was in exec or exit */
	STACK_DROPPED,	      /* the stack copy was dropped so that the sample could be kept */
	STACK_UNSUPPORTED,    /* a 32-bit process, or another architecture */
	STACK_SKIPS_FRAMES,   /* it reaches the root, but frames are or may be missing on the way */
	STACK_RED_ZONE,	      /* a rule reads below the stack pointer, which was not copied */
	STACK_TOO_DEEP,	      /* it has more frames than we or the kernel follow */
	STACK_MANAGED_CUT,    /* an interpreter has more frames than we read */
	STACK_MANAGED_JIT,    /* it has all managed frames, but the native ones stop in JIT code */
	STACK_MANAGED_UNREAD, /* a Java or JavaScript frame has no name, or the stack stops at one
			       */
	STACK_END_COUNT,
};

/* The word that JSON output uses. */
const char *stack_end_name(enum stack_end end);

/* The rest of a warning that starts "N stacks (P%)", with the remedy if there is one. */
const char *stack_end_advice(enum stack_end end);
