/* A sample on its way from a record to the sink. */
#pragma once

#include "lib/bpf/attachments.h"
#include "lib/event/event.h"
#include "lib/probe/site.h"
#include "lib/process/machine.h"
#include "lib/profile/profile.h"
#include "lib/unwind/unwind.h"

/* All of it is borrowed, and valid only until the resolver takes its next record. */
struct pending_sample {
	/* The first stage sets these. */
	struct record record;	   /* with the stack and memory that came in other records */
	const struct event *event; /* NULL for a record of a perf.data file */
	struct thread *thread;
	struct attachments attachments;
	bool lost_stack; /* the record with its stack did not arrive */

	/* Analyses may set these. */
	bool is_consumed;	     /* it is not to become a sample now */
	struct site_hit hit;	     /* of a function probe */
	uint64_t hit_cost_ns;	     /* what a uprobe's hit took from the target */
	const field_list *arguments; /* of a hit, or NULL */
	const char *hit_name; /* says more than the event's name, as that of a system call does */
	struct field
		task; /* if not 0, one more argument, which names a task that is not the thread */
	bool is_in_span;

	/* Where keys are equal, an earlier list wins, and in a list the earlier label. */
	field_list own_labels;	     /* from its arguments, and from scopes on its stack */
	field_list thread_labels;    /* that BPF read from its thread */
	field_list inherited_labels; /* from earlier records of its thread */
	bool has_thread_labels;	     /* they have been read */

	/* The second stage sets these, and the context's `stack_end`. */
	const struct unwound_frame *frames; /* in user space, leaf first */
	size_t depth;
	struct unwound unwound;	   /* the same frames if they are from a stack copy; else zero */
	struct bytes kernel_chain; /* u64 addresses, leaf first */

	/*
	 * The result. The first stage gives it the record's time, period, event and CPU, which an
	 * analysis may change. The third fills in the rest, but leaves a stack that is already set.
	 */
	struct sample sample;
};

/* A copy of what the first stage gave a pending sample. It is one allocation, for free(). */
struct held_sample {
	const struct record *record;
	const struct event *event;
	struct attachments attachments; /* those that have not been used up */
	const struct field *labels;
	size_t label_count;
	enum labels_state labels_state;
	bool lost_stack;
};
