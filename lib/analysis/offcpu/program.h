/* Loads and attaches waits.bpf.c. */
#pragma once

#include "lib/analysis/offcpu/abi.h"
#include "lib/bpf/programs.h"

/* Zeroed means not loaded. */
struct wait_program {
	struct bpf_object *object;
	struct bpf_link *links[2];
	bool shares_thread_ids; /* prof is in the first PID namespace, whose ids BPF sees */
};

/* Returns why it cannot be loaded, with the remedy; or NULL. */
const char *wait_program_open(struct wait_program *program, struct programs *programs,
			      bool has_whole_processes);

/* Asks for the wake-up of a thread that blocked before the recording began. False if it cannot. */
bool wait_program_expect(const struct wait_program *program, uint32_t tid);

void wait_program_release(struct wait_program *program);
