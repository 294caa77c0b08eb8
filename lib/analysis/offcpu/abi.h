/* What waits.bpf.c and the recorder agree on. Thread ids here are of the first PID namespace. */
#pragma once

#include "lib/bpf/abi.h"

/* Bits of task_struct.__state. */
enum {
	STATE_UNINTERRUPTIBLE = 2,
	STATE_STOPPED = 4 | 8 | 0x8000, /* by a signal, a debugger or the freezer */
	STATE_WAKING = 0x200,
	STATE_NO_LOAD = 0x400,
};

enum {
	NO_SYSTEM_CALL = -1,
	KERNEL_THREAD = -2,
};

/* ATTACHMENT_WAIT: what a thread was doing when it blocked. */
struct wait_message {
	__u64 arguments[3];
	__s32 system_call;
	__u32 tid;
	__u32 state;
	__u32 file_mode; /* if the first argument is an open descriptor */
};

enum waker_kind {
	WAKER_IS_INTERRUPT,
	WAKER_IS_OUTSIDE,
	WAKER_IS_TARGET,
};

/* The raw data of a waker's sample, or ATTACHMENT_WAKEUP if the waker is not sampled. */
struct wakeup_message {
	__u32 woken_tid;
	__u16 waker_kind;
	__s16 system_call; /* the waker's */
};

/* The values of the map `threads`. */
enum thread_state {
	THREAD_RUNS,
	THREAD_IS_BLOCKED,
};
