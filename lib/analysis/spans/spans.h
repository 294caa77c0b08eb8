/*
 * Tracks the open spans and the --set-label labels of each owner: a thread or a goroutine.
 *
 * An opening hit labels its owner with its named arguments, until the next opening or a closing
 * hit. Timed function calls nest, so an entry is paired with its exit by stack position. After a
 * gap in which hits may have been lost, the labels are reported as unknown rather than stale, and
 * the spans that were open are not timed.
 */
#pragma once

#include "lib/resolve/pending.h"

struct span_opening {
	uint32_t event;
	struct field *labels;
	size_t count;
	bool is_unreadable;
	uint64_t probe_ns;	    /* the owner's `probe_ns` just after the hit */
	struct held_sample *sample; /* of the opening hit, or NULL; it is freed with the opening */

	/* These are set only for a timed function call. */
	uint64_t position, return_addr;
	uint64_t lowest; /* no position of this or an earlier opening is lower */
	const struct code_site *entry;
	/* Its latest jump through a pointer, where it ends if its return cannot be told. */
	struct span_jump {
		const struct event *event; /* NULL if there has been none */
		uint64_t time_ns;
		struct field *labels;
		size_t count;
	} jump;
	bool has_tail_called; /* the call continues in a tail callee */
	bool seems_abandoned; /* a later hit was higher in the stack */
};

struct span_hit {
	const struct record *record;
	const struct event *event;
	struct site_hit at;
	const struct field *labels; /* the labels that the hit sets; they are copied */
	size_t count;
	uint64_t cost_ns; /* the time that the hit took from the target */
};

struct spans;

/* Called for each span that a hit closes. */
typedef struct error *span_emitter(struct spans *spans, const struct span_opening *opening,
				   const struct span_hit *closer);

/* The open spans of all threads and goroutines. */
struct spans {
	const struct event_list *events;
	span_emitter *emit;

	struct map owners;     /* by tid, or by a key for a goroutine */
	struct map goroutines; /* by pid: the head of its list of goroutine keys */
	id_vec removed;	       /* the events that have been taken out of the target */
	uint64_t gap_until_ns; /* the end of the last stretch in which hits may have been lost */
	VEC(struct span_counts) counts; /* indexed by the opening event */
};

void spans_init(struct spans *spans, const struct event_list *events, span_emitter *emit);
void spans_release(struct spans *spans);

/*
 * Call it before spans_open(). A function that has jumped through a pointer may be entered again
 * with the same stack, by a jump or after an exception. The earlier call then ends at its jump.
 */
struct error *spans_end_reentered(struct spans *spans, const struct span_hit *hit);

/* Handles an opening hit. Returns NULL if nothing was opened; else the caller may set `sample`. */
struct span_opening *spans_open(struct spans *spans, const struct span_hit *hit);

/* Puts back, in a sample's stack copy, the return addresses that uretprobes have replaced. */
void spans_restore_returns(const struct spans *spans, const struct record *sample);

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

/* The state of a thread at a sample. Members that are not known are zero. */
struct span_query {
	uint32_t pid, tid;
	uint64_t goroutine;
	uint64_t stack_pointer;
	struct unwound unwound;
	bool *is_in_span; /* unless NULL, it is set if a --span is open */
};

/* Whether that goroutine has ever hit a span's probe. */
bool spans_have_goroutine(const struct spans *spans, uint32_t pid, uint64_t goroutine);

/*
 * Appends the labels of the spans that are open for `query`. They are valid until `spans` next
 * changes. Returns false if some labels are unknown.
 */
bool spans_read(const struct spans *spans, const struct span_query *query, field_list *out);
