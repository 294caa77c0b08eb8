/* The resolver's interface to all the runtimes in the table in runtimes.c. */
#pragma once

#include "lib/runtime/runtime.h"

/* Creates the state of each runtime. */
struct runtimes *runtimes_new(const struct runtime_context *context);
void runtimes_free(struct runtimes *runtimes);

/* An unwinder that can step through the frames of every runtime. */
struct unwinder *runtimes_new_unwinder(struct runtimes *runtimes, enum unwinder_kind kind);

/* Each of these calls the operation of the same name in all runtimes. */
bool runtimes_expect_file(struct runtimes *runtimes, struct object *object);
void runtimes_expect_process(struct runtimes *runtimes, uint32_t pid,
			     const struct address_space *space);
void runtimes_on_attachment(struct runtimes *runtimes, const struct process *process,
			    struct attachment attachment);
void runtimes_read_sleeper(struct runtimes *runtimes, const struct thread *thread,
			   struct attachments *out);
void runtimes_add_frames(struct runtimes *runtimes, struct runtime_sample *sample);
void runtimes_on_record(struct runtimes *runtimes, struct machine *machine,
			const struct record *record);
void runtimes_before_unwind(struct runtimes *runtimes, const struct address_space *space,
			    uint32_t pid, struct user_state *user);
const char *runtimes_name_thread(struct runtimes *runtimes, const struct thread *thread,
				 uint64_t time_ns);
void runtimes_begin_stack(struct runtimes *runtimes, const struct record *sample);
uint32_t runtimes_name_frame(struct runtimes *runtimes, uint64_t runtime_addr);
void runtimes_end_stack(struct runtimes *runtimes, uint32_t stack);
void runtimes_flush(struct runtimes *runtimes, bool is_last);
uint64_t runtimes_wanted_delay_ns(struct runtimes *runtimes);
