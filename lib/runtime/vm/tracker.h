/*
 * The runtime operations of a virtual machine. They find the processes that run it, pass their
 * frames to its struct vm_engine as the unwinder meets them, and put the results in the sample.
 */
#pragma once

#include "lib/runtime/runtime.h"
#include "lib/runtime/vm/vm.h"

void *vm_tracker_new(const struct runtime_context *context, const struct vm_engine *engine);
void vm_tracker_free(void *state);
void vm_tracker_expect_process(void *state, uint32_t pid, const struct address_space *space);
void vm_tracker_on_record(void *state, struct machine *machine, const struct record *record);
void vm_tracker_add_frames(void *state, struct runtime_sample *sample);
const char *vm_tracker_name_thread(void *state, const struct thread *thread, uint64_t time_ns);
uint64_t vm_tracker_wanted_delay_ns(void *state);

void vm_tracker_begin_sample(void *state, const struct user_state *user);
void vm_tracker_begin_walk(void *state);
enum step_result vm_tracker_step_anonymous(void *state, struct walk *walk);

/* The process of the sample that is being unwound, or NULL if its frames cannot be read. */
struct vm *vm_tracker_current(void *state);

#define VM_UNWIND_OPS                                                                 \
	.begin_sample = vm_tracker_begin_sample, .begin_walk = vm_tracker_begin_walk, \
	.step_anonymous = vm_tracker_step_anonymous

#define VM_RUNTIME_OPS                                                          \
	.free = vm_tracker_free, .expect_process = vm_tracker_expect_process,   \
	.on_record = vm_tracker_on_record, .add_frames = vm_tracker_add_frames, \
	.name_thread = vm_tracker_name_thread, .wanted_delay_ns = vm_tracker_wanted_delay_ns
