/* Records in, samples out. */
#pragma once

#include "lib/label/threads.h"
#include "lib/resolve/tracer.h"

struct resolver_options {
	struct tracer_options tracing;
	struct sample_sink *sink;

	/* For the records of a capture only. All are borrowed. */
	const struct event_list *events;
	struct thread_labels *thread_labels;
	field_list given_labels;
	/* Takes one of the events out of the running target. */
	void (*remove_event)(void *context, size_t index);
	void *context;
};

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

/* Where a source puts its records. */
struct record_sink *resolver_input(struct resolver *resolver);

/* For off-CPU time: a thread that was there before the records began, and may be asleep. */
void resolver_adopt_thread(struct resolver *resolver, uint32_t pid, uint32_t tid,
			   uint64_t since_ns);

/* Says that all records until then have been given, and whether those were the last. */
struct error *resolver_advance(struct resolver *resolver, uint64_t now_ns, bool at_end);

struct work_stats resolver_stats(const struct resolver *resolver);
