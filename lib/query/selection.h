/*
 * The pipeline stage in front of a view. It applies --rewrite and --frames to samples, and passes
 * on those that match the chosen event, --time and --where.
 */
#pragma once

#include "lib/query/condition.h"
#include "lib/query/durations.h"
#include "lib/query/frames.h"
#include "lib/query/heap.h"
#include "lib/query/locks/blame.h"
#include "lib/query/timerange.h"
#include "lib/query/trace_labels.h"

struct selection_rules {
	rewrite_list rewrites;
	condition_list conditions;
	time_ranges times;
	const char *times_text; /* as last typed */
	const char *event;	/* a name or a glob; NULL for all */
	bool wall_clock; /* count on-CPU samples in the off-CPU event, and select only that */
	/* The fields of tracepoints that become labels: those that the view names, or all. */
	string_vec fields;
	bool wants_all_fields;
	/* A bit for each enum profile_event_kind whose samples the view needs but does not show. */
	unsigned int also_passes;
	unsigned int skips_conditions; /* likewise, for those that --where does not apply to */
	bool groups_by_time;
	uint64_t time_quantum_ns;
	bool needs_durations;
	enum duration_detail durations;
	enum frames_choice frames;
	bool keeps_all_frames; /* the view lets the user change `frames`, and so applies it itself
				*/
};

#define LOCK_EVENT_KINDS \
	(1U << PROFILE_OFF_CPU | 1U << PROFILE_LOCK_HOLDER | 1U << PROFILE_LOCK_HELD)

void selection_rules_release(struct selection_rules *rules);
bool selection_rules_want_event(const struct selection_rules *rules,
				const struct profile_event *event);

struct event_tally {
	bool known, wanted;
	uint64_t seen; /* all of the event's samples, before any filter */
	uint64_t seen_period;
};

/* The first event that measures CPU time, such as cpu-clock, or NULL. */
struct profile_event *profile_clock_event(const struct profile *profile);

struct selection {
	struct sample_sink sink;
	struct sample_sink *next;
	struct sample_sink *tap; /* if set, it takes every sample before the filters */
	struct selection_rules *rules;
	struct profile *profile;
	struct symbolizer *symbolizer;
	const struct profile *recording; /* the recording that the samples now come from */
	const char *path;		 /* that recording's path; NULL in a live run */
	struct time_span span; /* for percentages in --time, the caller sets first_ns and last_ns */
	uint64_t run_start_ns; /* if not 0, the caller has set what +DURATION counts from */
	uint64_t interval_ns;  /* the start of the latest interval of -s time */
	uint32_t interval_name;
	VEC(struct event_tally) events;
	id_vec rewritten_sets, rewritten_threads; /* new id + 1, indexed by old id */
	uint32_t generation;
	struct frame_filter frames;
	struct trace_labels trace_labels;
	struct span_list spans; /* if the rules need durations, the caller fills it in first */
	struct lock_blame blame;
	struct live_heap heap;
	struct sample_sink filter; /* the part of `sink` that derived samples pass through too */
	size_t known_events;	   /* how many events the next two account for */
	bool derives_holders, derives_live_heap;

	/* What the input contained, so that hints.c can explain a filter that matches nothing. */
	/* Samples left after the event, --time and --where filters. */
	uint64_t wanted_count, in_time_count, kept_count;
	uint64_t first_ns, last_ns;
	struct interner label_keys;
	VEC(bool) noted_sets;
	bool has_cgroups, has_cpus, has_durations;
};

void selection_init(struct selection *selection, struct selection_rules *rules,
		    struct profile *profile, struct symbolizer *symbolizer,
		    struct sample_sink *next);
void selection_release(struct selection *selection);

/* Call it before a recording, unless that continues the last one. */
void selection_begin(struct selection *selection);

/* Passes on the samples that are known only at the end of a recording, or of an interval of top. */
struct error *selection_finish(struct selection *selection);

/* Says which recording the next samples are from. It gives their host, file and start time. */
void selection_set_recording(struct selection *selection, const struct profile *recording,
			     const char *path);

/* How many samples of the event there were before any filter. */
uint64_t selection_seen(const struct selection *selection, uint32_t event);
uint64_t selection_seen_period(const struct selection *selection, uint32_t event);
