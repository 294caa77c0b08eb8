/*
 * An analysis watches the records and samples of a live run. It may change a sample, add labels to
 * it, drop it, or keep it and emit it later with another time and period. lib/analysis has them.
 * Records that are read from a perf.data file pass through no analysis.
 */
#pragma once

#include "lib/resolve/pending.h"

struct resolver;

/* Embed it in the analysis's own state, and get back to that with CONTAINER_OF(). */
struct analysis {
	const struct analysis_ops *ops;
};

/* Any member but free() may be NULL. Analyses are called in the order in which they were added. */
struct analysis_ops {
	/* Takes each record that is not a sample of an event, before threads and mappings change.
	 */
	struct error *(*on_record)(struct analysis *analysis, const struct record *record);

	/* Takes each new mapping. */
	void (*on_mapping)(struct analysis *analysis, const struct mapping *mapping);

	/* Takes each assembled sample, unless an earlier analysis has set its `is_consumed`. */
	struct error *(*on_sample)(struct analysis *analysis, struct pending_sample *pending);

	/* Takes each sample that will reach the sink, once it has its frames. */
	void (*on_stack)(struct analysis *analysis, struct pending_sample *pending);

	/* Takes the same once its context has a stack. It may still add labels and arguments. */
	void (*on_interned_stack)(struct analysis *analysis, struct pending_sample *pending);

	/* Takes each assembled sample last of all, even a consumed one. */
	void (*after_sample)(struct analysis *analysis, const struct pending_sample *pending);

	/* All records up to `now_ns` have been given. `at_end` says that no more will come. */
	struct error *(*flush)(struct analysis *analysis, uint64_t now_ns, bool at_end);

	void (*free)(struct analysis *analysis);
};

/* The resolver takes the analysis over. */
void resolver_add_analysis(struct resolver *resolver, struct analysis *analysis);

/* The rest is for analyses to call. */

/* Fills in `thread_labels`, unless that has been done. Otherwise resolver_emit() does it. */
void resolver_read_labels(struct resolver *resolver, struct pending_sample *pending);

/* Whether a RECORD_EXIT that has yet to be applied ends its whole process. */
bool resolver_is_last_thread(struct resolver *resolver, const struct record *exit);

/* Runs the second stage alone, for an analysis that needs the frames early. */
void resolver_unwind(struct resolver *resolver, struct pending_sample *pending);

/*
 * Copies a sample's record, attachments and thread labels, so that it can be emitted later. The
 * copy has no ids of the profile's tables, since those may be reset meanwhile.
 */
struct held_sample *resolver_hold(struct resolver *resolver, struct pending_sample *pending);

/* Makes a held sample pending again, until the next call. It can be resumed more than once. */
struct pending_sample *resolver_resume(struct resolver *resolver, const struct held_sample *held);

/* The same for a sample record that an analysis has made up. */
struct pending_sample *resolver_begin(struct resolver *resolver, const struct event *event,
				      const struct record *record);

/* For a made-up sample of a thread that is asleep: reads what BPF would have attached to it. */
void resolver_read_sleeper(struct resolver *resolver, struct pending_sample *pending);

/* Runs the second and third stages, and gives the sample to the sink. */
struct error *resolver_emit(struct resolver *resolver, struct pending_sample *pending);
