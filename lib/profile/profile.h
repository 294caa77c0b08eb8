/*
 * The data model: a sample, and the profile that holds everything else about a recording. A live
 * session or a file reader fills in the profile and passes the samples to a `struct sample_sink`.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/late_names.h"
#include "lib/profile/stack_end.h"
#include "lib/record/sampling.h"
#include "lib/record/user_state.h"

/* The numbers are stored in recordings. */
enum labels_state {
	LABELS_COMPLETE,
	LABELS_CUT,    /* some were left out or shortened */
	LABELS_UNREAD, /* the thread may have had labels, but they could not be read */
	LABELS_STATE_COUNT,
};

/* The label that holds the data address of a sample, with record -d. */
#define DATA_ADDRESS_LABEL "addr"

/* The samples of a perf.data file have no CPU unless it was recorded with PERF_SAMPLE_CPU. */
#define CPU_UNKNOWN UINT32_MAX

/* Everything except time that a view can group or filter a sample by. */
struct sample_context {
	uint32_t event; /* index in the profile's events */
	uint32_t thread;
	uint32_t cpu; /* or CPU_UNKNOWN */
	uint32_t stack;
	uint32_t labels;   /* a set, sorted by key text */
	uint32_t duration; /* of the innermost span around it, if a view asks for that; or 0 */
	uint8_t stack_end;
	uint8_t labels_state;
	/*
	 * Set for spans when they are viewed, so that aggregation keeps short and long spans apart;
	 * see length_class_of().
	 */
	uint16_t length_class;
};

/* Maps a duration to a logarithmic class. Durations in one class differ by less than 2%. */
static inline uint16_t length_class_of(uint64_t ns)
{
	unsigned int shift = ns < 128 ? 0 : 57 - __builtin_clzll(ns);

	return 64 * shift + (ns >> shift);
}

/* A user stack that has yet to be unwound. The context's stack then has only its leaf. */
struct raw_stack {
	uint32_t layout;
	struct user_state state;
	/* A reader gives the first of each chunk those that follow it, which stay valid until then.
	 */
	bool starts_batch;
	const struct raw_stack *upcoming;
	size_t upcoming_count;
};

struct sample {
	uint64_t time_ns;
	uint64_t period;
	struct sample_context context;
	uint32_t arguments;	     /* a set, in the event's own order */
	struct bytes payload;	     /* a kernel tracepoint's record */
	const struct raw_stack *raw; /* or NULL */
};

/* Receives samples in time order. The memory that a sample points to is valid only in the call. */
struct sample_sink {
	struct error *(*take)(struct sample_sink *sink, const struct sample *sample);
};

/* Why CPU time went unsampled. The bits are stored in recordings. */
enum unsampled_cause {
	UNSAMPLED_SHORT_TASKS = 1, /* threads ended before their timer's period did */
	UNSAMPLED_KERNEL = 2,	   /* the user may not sample the kernel */
	UNSAMPLED_EXCLUDED = 4,	   /* the event has :u or :k */
	UNSAMPLED_LOST = 8,	   /* samples were lost, skipped or throttled */
};

/* A clock event's sampled time, compared with the CPU time that the kernel charged the target. */
struct coverage {
	uint64_t cpu_ns; /* 0 if it is not known, or the event does not stand for CPU time */
	uint64_t unsampled_ns;
	uint32_t causes;
};

/* The CPU time that sampling and probes took from the target, as estimated while recording. */
struct overhead {
	uint64_t cpu_ns; /* the target's total, including cost_ns; 0 if it is not known */
	uint64_t cost_ns;
	char *advice; /* names the costliest event and how to make it cheaper; may be NULL */
};

/* What a sample of the event is. The numbers are stored in recordings. */
enum profile_event_kind {
	PROFILE_COUNTER, /* an overflow of a clock, counter or watchpoint */
	PROFILE_PROBE,	 /* a hit of a marker or a function probe */
	PROFILE_TRACEPOINT,
	PROFILE_OFF_CPU, /* time_ns is the end of an interval, and period its length */
	PROFILE_SPAN,	 /* time_ns and period are as for PROFILE_OFF_CPU */

	PROFILE_WAKEUP, /* of a waker; period is the length of the wait that it ended */
	/* No file has samples of these two: lib/query/locks derives them from waits and wake-ups.
	 */
	PROFILE_LOCK_HOLDER,
	PROFILE_LOCK_HELD,

	PROFILE_HEAP_ALLOC, /* a sampled block; period is the bytes that it stands for */
	PROFILE_HEAP_LIVE,  /* lib/query/heap.c derives this, and the last */
	PROFILE_HEAP_FREE,
	PROFILE_HEAP_GROWTH,
	PROFILE_EVENT_KINDS,
};

/* Statistics of one span event. A span becomes a sample only if it both opens and closes. */
struct span_counts {
	uint64_t unclosed, unopened;
	uint64_t unfollowed; /* spans that ended early, at a tail call that was not followed */
	uint64_t probe_ns;   /* estimated CPU time that all hits of the event's probes cost */
	uint64_t inside_ns;  /* the part of probe_ns that is included in the spans' durations */
};

void span_counts_add(struct span_counts *sum, const struct span_counts *more);

struct profile_event {
	char *name;
	char *unit_name;
	enum unit unit;
	char *format; /* a kernel tracepoint's, from tracefs; else empty */
	enum profile_event_kind kind;
	struct sampling sampling;
	bool user_only;
	uint64_t lost;
	uint64_t skipped; /* ticks of a timer at which the kernel took no sample */
	struct span_counts spans;
	struct coverage coverage;
};

/* Whether the event has a weight: a probe argument, such as a size, that is each hit's period. */
static inline bool profile_event_is_weighed(const struct profile_event *event)
{
	return event->kind == PROFILE_PROBE && event->unit != UNIT_HITS && event->unit != UNIT_NS;
}

static inline bool profile_event_is_heap(const struct profile_event *event)
{
	return event->kind == PROFILE_HEAP_ALLOC || event->kind == PROFILE_HEAP_LIVE;
}

/* Whether a sample's period is the time that led up to it. */
static inline bool profile_event_is_interval(const struct profile_event *event)
{
	return event->kind == PROFILE_OFF_CPU || event->kind == PROFILE_SPAN ||
	       event->kind == PROFILE_LOCK_HOLDER || event->kind == PROFILE_LOCK_HELD;
}

/* Whether views show it only if they are asked to. */
static inline bool profile_event_is_hidden(const struct profile_event *event)
{
	return event->kind >= PROFILE_WAKEUP && !profile_event_is_heap(event);
}

/* Hits and misses of the ELF object cache and the unwind rule cache. */
struct work_stats {
	uint64_t objects_opened, objects_reused;
	uint64_t rule_hits, rule_misses;
};

enum {
	NO_EXIT_STATUS = -1
};

struct profile {
	struct tables tables;
	struct late_names late;
	VEC(struct profile_event) events;
	/* For --wall-clock: on-CPU samples are counted in the off-CPU event too. */
	bool has_wall_clock;

	char *target; /* the command line, or a description of what was attached to */
	char *host, *kernel;
	uint64_t start_ns, end_ns;
	uint64_t start_wall_ns;
	uint64_t run_start_ns; /* if it is one of several files of a run: when that began; else 0 */

	bool finished;	 /* the recorder finished normally, so the recording is complete */
	int exit_status; /* of the command, as from waitpid */
	uint64_t lost_sideband, throttles;
	struct work_stats recorder_stats;
	struct overhead overhead;
	string_vec notes; /* warnings from recording or reading, to show with every report */
};

void profile_init(struct profile *profile);
void profile_release(struct profile *profile);

/* Appends the event, taking over its strings, and sets its `unit` from its `unit_name`. */
struct profile_event *profile_add_event(struct profile *profile, struct profile_event event);

/* Adds a copy of `note`, unless it is a duplicate or the list is full. True if it was added. */
bool profile_add_note(struct profile *profile, const char *note);

const char *labels_state_name(enum labels_state state);
