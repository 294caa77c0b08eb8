/* Samples, and all else that a recording knows. Every source fills one of these for its sink. */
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
	LABELS_UNREAD, /* there may have been some that could not be read */
	LABELS_STATE_COUNT,
};

/* perf leaves the CPU out of samples unless it is asked not to. */
#define CPU_UNKNOWN UINT32_MAX

/* All that views can group or filter a sample by, but for its time. */
struct sample_context {
	uint32_t event; /* index in the profile's events */
	uint32_t thread;
	uint32_t cpu; /* or CPU_UNKNOWN */
	uint32_t stack;
	uint32_t labels; /* a set, sorted by key text */
	uint8_t stack_end;
	uint8_t labels_state;
	uint16_t length_class; /* of a span on its way to a view, so that sums keep their spread */
};

/* Lengths that share a class differ by less than 2%. */
static inline uint16_t length_class_of(uint64_t ns)
{
	unsigned int shift = ns < 128 ? 0 : 57 - __builtin_clzll(ns);

	return 64 * shift + (ns >> shift);
}

/* A user stack that has yet to be unwound. The context's stack then has only its leaf. */
struct raw_stack {
	uint32_t layout;
	struct user_state state;
};

struct sample {
	uint64_t time_ns;
	uint64_t period;
	struct sample_context context;
	uint32_t arguments;	     /* a set, in the event's own order */
	struct bytes payload;	     /* a kernel tracepoint's record */
	const struct raw_stack *raw; /* or NULL */
};

/* Takes samples in time order. What a sample points to is borrowed for the call. */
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

/* A clock event's samples, held against the CPU time that the kernel charged to the target. */
struct coverage {
	uint64_t cpu_ns; /* 0 if it is not known, or the event does not stand for CPU time */
	uint64_t unsampled_ns;
	uint32_t causes;
};

/* The CPU time that sampling and probes took from the target, as estimated while recording. */
struct overhead {
	uint64_t cpu_ns; /* all of the target's, that cost included; 0 if it is not known */
	uint64_t cost_ns;
	char *advice; /* which event costs most, and the cheaper way; may be NULL */
};

/* What a sample of the event is. The numbers are stored in recordings. */
enum profile_event_kind {
	PROFILE_COUNTER, /* an overflow of a clock, counter or watchpoint */
	PROFILE_PROBE,	 /* a hit of a marker or a function probe */
	PROFILE_TRACEPOINT,
	PROFILE_OFF_CPU, /* its time is when an interval ended, and its period how long it took */
	PROFILE_SPAN,	 /* likewise */
};

/* What became of the spans of one event, besides those that are samples. */
struct span_counts {
	uint64_t unclosed, unopened;
	uint64_t unfollowed; /* samples that end early, at a tail call */
	uint64_t probe_ns;   /* what all hits of its probes cost the target, roughly */
	uint64_t inside_ns;  /* the part of that which is in the spans' own times */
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

/* Whether an argument gives each hit its period. */
static inline bool profile_event_is_weighed(const struct profile_event *event)
{
	return event->kind == PROFILE_PROBE && event->unit != UNIT_HITS && event->unit != UNIT_NS;
}

/* How much work the caches saved. */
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
	bool has_wall_clock; /* for --wall-clock: the off-CPU event also gets the time on the CPU */

	char *target; /* the command line, or a description of what was attached to */
	char *host, *kernel;
	uint64_t start_ns, end_ns;
	uint64_t start_wall_ns;

	bool finished;	 /* the recorder came to its end */
	int exit_status; /* of the command, as from waitpid */
	uint64_t lost_sideband, throttles;
	struct work_stats recorder_stats;
	struct overhead overhead;
	string_vec notes; /* what the recorder warned of */
};

void profile_init(struct profile *profile);
void profile_release(struct profile *profile);

/* Appends the event, taking over its strings, and sets its `unit` from its `unit_name`. */
struct profile_event *profile_add_event(struct profile *profile, struct profile_event event);

/* Keeps each note once, and only so many. Returns whether this one was new. */
bool profile_add_note(struct profile *profile, const char *note);

const char *labels_state_name(enum labels_state state);
