/* The stack of a thread that was already asleep when we attached, and may never wake. */
#pragma once

#include "lib/analysis/offcpu/abi.h"
#include "lib/base/buffer.h"
#include "lib/record/record.h"

/* Zeroed means empty. `record` points into the other members, so the struct must not move. */
struct sleeper {
	struct record record;
	struct record_layout layout;
	uint64_t regs[2];
	struct wait_message wait; /* without its `tid` */
	struct buffer stack, system_call;
};

/*
 * Makes a sample from /proc/PID/task/TID/syscall and the thread's stack, without stopping the
 * thread. Returns false if the thread is running, ran during the read, or fails the ptrace access
 * check.
 */
bool sleeper_read(struct sleeper *sleeper, uint32_t pid, uint32_t tid);

/* Whether the thread is still in the system call in which sleeper_read() found it. */
bool sleeper_is_unchanged(const struct sleeper *sleeper);
/* How many times the thread has been put on a CPU; 0 if that cannot be read. */
uint64_t sleeper_count_timeslices(uint32_t pid, uint32_t tid);

/* Whether the thread exists, and is neither running nor waiting for a CPU. */
bool sleeper_is_blocked(uint32_t pid, uint32_t tid);

void sleeper_release(struct sleeper *sleeper);
