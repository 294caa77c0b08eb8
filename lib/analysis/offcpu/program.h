/* Loads and attaches waits.bpf.c. */
#pragma once

#include "lib/analysis/offcpu/abi.h"
#include "lib/base/vec.h"
#include "lib/bpf/programs.h"

/* Zeroed means not loaded. */
struct wait_program {
	struct bpf_object *object; /* it belongs to the struct programs */
	VEC(struct bpf_link *) links;
	struct wait_settings settings;
	bool shares_thread_ids; /* prof is in the first PID namespace, whose ids BPF sees */
	bool has_tried_timeouts;
};

/* Returns the program for the context-switches event, or else 0 after a warning. */
int wait_program_load(struct wait_program *program, struct programs *programs,
		      bool has_whole_processes, struct notifier notifier);

/* Lets the program put samples off, and thin them out. False if the kernel lacks the hook. */
bool wait_program_defer(struct wait_program *program);

/* Asks also for the wake-ups that waiters take after their timeouts. That needs the same hook. */
void wait_program_follow_timeouts(struct wait_program *program);

/* Asks for the wake-up of a thread that blocked before the recording began. False if it cannot. */
bool wait_program_expect(const struct wait_program *program, uint32_t tid);

void wait_program_release(struct wait_program *program);
