/*
 * Spans and label setters. An opening hit gives its named arguments to its thread or goroutine,
 * until the next one or a closing hit. Where hits may have been lost, the labels are unknown rather
 * than stale, and what was open is not timed.
 */
#pragma once

#include "lib/resolve/pending.h"

struct span_opening {
	uint32_t event;
	struct field *labels;
	size_t count;
	bool is_unreadable;
	uint64_t probe_ns;	    /* its owner's total of probe costs just after it opened */
	struct held_sample *sample; /* of the opening hit, or NULL; it is freed with the opening */

	/* For a call. */
	uint64_t position, return_addr;
	uint64_t lowest;      /* no position of this or an earlier opening is lower */
	bool is_handed_over;  /* to a tail callee */
	bool seems_abandoned; /* the stack has since been shallower */
};

struct span_hit {
	const struct record *record;
	const struct event *event;
	struct site_hit at;
	const struct field *labels; /* that it gives; they are copied */
	size_t count;
	uint64_t cost_ns; /* to the target */
};

/* Set the first two members and leave the rest zero. */
struct spans {
	const struct event_list *events;
	/* Called for each span that a hit closes. */
	struct error *(*emit)(struct spans *spans, const struct span_opening *opening,
			      const struct span_hit *closer);

	struct map owners;     /* by tid, or by a key for a goroutine */
	struct map goroutines; /* by pid: the first of a chain of those keys */
	id_vec removed;	       /* the events that have been taken out of the target */
	uint64_t gap_until_ns; /* the end of the last stretch in which hits may have been lost */
	VEC(struct span_counts) counts; /* by the event that opens */
};

void spans_release(struct spans *spans);

/* Takes a hit that opens. The result, whose `sample` may be set, is NULL if nothing was opened. */
struct span_opening *spans_open(struct spans *spans, const struct span_hit *hit);

/* Takes a hit that closes, or one on a function's exit. */
struct error *spans_close(struct spans *spans, const struct span_hit *hit);

/* Whether a call is open at the stack position of this hit on a function's exit. */
bool spans_has_call(const struct spans *spans, const struct span_hit *hit);

/* Adds the cost of any probe's hit to the spans that are open around it. */
void spans_charge(struct spans *spans, const struct span_hit *hit);

bool spans_is_removed(const struct spans *spans, const struct event *event);

/* Follows forks, execs, exits, gaps and the removal of events. */
void spans_apply(struct spans *spans, const struct record *record);

/* Counts all that is still open as unclosed. */
void spans_finish(struct spans *spans);

/* Where a thread is. What is not known is zero. */
struct span_query {
	uint32_t pid, tid;
	uint64_t goroutine;
	uint64_t stack_pointer;
	struct unwound unwound;
};

/* Appends the labels that hold there, borrowed until the next change. False if some are unknown. */
bool spans_read(const struct spans *spans, const struct span_query *query, field_list *out);
