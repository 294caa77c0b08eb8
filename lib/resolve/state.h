/* Private to lib/resolve: what the parts of the resolver share. */
#pragma once

#include "lib/analysis/offcpu/intervals.h"
#include "lib/analysis/spans/spans.h"
#include "lib/analysis/spans/tail_calls.h"
#include "lib/analysis/weights.h"
#include "lib/bpf/deep_stack.h"
#include "lib/label/scope.h"
#include "lib/probe/hits.h"
#include "lib/probe/xol.h"
#include "lib/resolve/resolver.h"

struct resolver {
	struct record_sink input;
	struct resolver_options options;
	struct tracer tracer;
	struct deep_stacks deep;
	struct hits hits;
	struct periods periods;
	struct detours detours;
	uint32_t own_pid;
	struct scopes scopes;
	struct spans spans;
	struct tail_calls tail_calls;
	struct off_cpu off_cpu;
	uint32_t off_cpu_event; /* its index + 1, or 0 */

	/* The current sample's, by precedence. The first has arguments, and then scopes. */
	field_list labels, thread_labels, span_labels;
};

/* resolver.c */

/* Valid until the next call. */
const field_list *resolver_arguments(struct resolver *r, const struct record *record,
				     const struct thread *thread);

/* Fills `thread_labels` with those that hold at this instant, and returns their state. */
enum labels_state resolver_read_labels(struct resolver *r, const struct thread *thread,
				       const struct record *record, bool is_hit);

/* The record that has the stack of this one; NULL if it was lost. */
const struct record *resolver_find_stack(struct resolver *r, const struct record *record);

/* Sets the sample's stack from `record`, and adds the labels that are in it. */
struct unwound resolver_trace(struct resolver *r, struct thread *thread,
			      const struct record *record, struct sample *sample);

struct error *resolver_deliver(struct resolver *r, struct sample *sample,
			       const struct field *thread_labels, size_t count);

/* timing.c */
void timing_init(struct resolver *r);

/* Takes a hit of an event that opens, closes or sets labels. Its labels are filled in here. */
struct error *timing_take_hit(struct resolver *r, struct thread *thread, struct span_hit hit);

/* Takes a message from BPF. False unless it has the labels that a thread's last hit has set. */
bool timing_take_stored_labels(struct resolver *r, const struct record *record);

/* Copies the counts of spans to the profile. */
void timing_publish(struct resolver *r, bool at_end);
