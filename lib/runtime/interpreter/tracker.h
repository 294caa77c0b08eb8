/* The operations of a runtime that is an interpreter. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

void *tracker_new(const struct runtime_context *context, const struct interpreter *language);
void tracker_free(void *state);
bool tracker_expect_file(void *state, struct object *object);
void tracker_expect_process(void *state, uint32_t pid, const struct address_space *space);
void tracker_on_record(void *state, struct machine *machine, const struct record *record);
void tracker_on_attachment(void *state, const struct process *process,
			   struct attachment attachment);
void tracker_read_sleeper(void *state, const struct thread *thread, struct attachments *out);
void tracker_add_frames(void *state, struct runtime_sample *sample);
void tracker_flush(void *state, bool is_last);

/* All members of a struct runtime_ops but `create`, which calls tracker_new(). */
#define TRACKER_OPS                                                                   \
	.free = tracker_free, .expect_file = tracker_expect_file,                     \
	.expect_process = tracker_expect_process, .on_record = tracker_on_record,     \
	.on_attachment = tracker_on_attachment, .read_sleeper = tracker_read_sleeper, \
	.add_frames = tracker_add_frames, .flush = tracker_flush
