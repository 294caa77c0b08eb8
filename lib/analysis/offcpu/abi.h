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

/* What a thread was doing when it blocked. */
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

enum message_kind {
	MESSAGE_SWITCH_OUT = 1,
	MESSAGE_LATE,	/* the thread has waited, and is now leaving that system call */
	MESSAGE_WAKEUP, /* `wait` and `deferred` are those of the thread that is woken */
};

/* No wait that is this long is left out. */
#define LONGEST_THINNED_NS 50000000

/*
 * A wait whose sample was put off until its length was known. One that is shorter than `step_ns`
 * counts only if it reaches `threshold_ns`, which is drawn evenly from below that.
 */
struct deferred_wait {
	__u64 out_ns; /* 0 if there is no such wait */
	__u64 wake_ns;
	__u32 threshold_ns, step_ns;
};

/* The raw data of each sample that the programs take, and of ATTACHMENT_WAKEUP. */
struct switch_message {
	struct wait_message wait;
	struct deferred_wait deferred;
	__u64 time_ns; /* for MESSAGE_SWITCH_OUT: before the sample was taken */
	__u8 kind;
	__u8 waker_kind;
	__u8 is_mutex; /* going by the futex's value alone */
	__u8 unused;
	__s32 waker_call;
};

/* The values of the map `threads`. */
struct thread_state {
	struct switch_message last;	/* its latest wait */
	struct switch_message outgoing; /* for the sample that it is taking; else of kind 0 */
	__u32 is_blocked;
	__u32 has_woken; /* another thread, in its current system call; only with `sees_timeouts` */
};

/* The value of the map `settings`. */
struct wait_settings {
	__u32 has_whole_processes; /* even threads that have yet to be sampled are in the target */
	__u32 may_defer;	   /* on_syscall_exit() is attached */
	__u32 sees_timeouts;	   /* likewise, and waits for locks have timed out */
};
