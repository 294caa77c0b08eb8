/* Private to lib/resolve: the resolver's state, and the entry of each stage. */
#pragma once

#include "lib/label/scope.h"
#include "lib/resolve/analysis.h"
#include "lib/resolve/options.h"
#include "lib/resolve/stack_builder.h"

struct resolver {
	struct record_sink input;
	struct resolver_options options;
	struct machine machine;
	struct runtimes *runtimes;
	VEC(struct analysis *) analyses;

	/* An analysis may emit a sample of its own while that of the current record is pending. */
	struct pending_sample current, resumed;

	/* assemble.c */
	struct attachment_store attachments;
	VEC(struct buffer) stack_records; /* by CPU: the last of ROLE_STACK, until its hit comes */

	/* unwind.c */
	struct unwinder *unwinder;
	struct record_preview preview;
	struct pool *pool;
	uint16_t elf_machine; /* EM_... of the machine that made the records */
	VEC(struct unwound_frame) chain_frames;
	struct raw_stack raw;
	struct scopes scopes;

	/* intern.c */
	struct stack_builder builder;
	inserted_frames inserted;
	field_list arguments;
	struct map layouts; /* the tables' number for each address space, by its serial */
	uint32_t generation;
};

/* Starts `pending` afresh for a record, and keeps the memory of its lists. */
void pending_begin(struct resolver *r, struct pending_sample *pending, const struct event *event,
		   const struct record *record);

/* Takes each record that is not a sample of an event: it may be a part of one that is to come. */
void assemble_keep(struct resolver *r, const struct record *record);

/* The first stage. The second is resolver_unwind(). */
void assemble(struct resolver *r, struct pending_sample *pending, const struct record *record);

/* Clears the thread's `in_exec` if the sample shows that its new program has begun. */
void follow_exec(struct thread *thread, const struct record_sample *sample);

/* Starts the second stage early, on the pool. */
void preview_stacks(struct record_preview *preview, const struct order_entry *entries,
		    size_t count);

/* The third stage. */
void intern(struct resolver *r, struct pending_sample *pending);
