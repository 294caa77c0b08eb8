/* The stage between a source and a view: it rewrites samples, and passes on the chosen ones. */
#pragma once

#include "lib/query/condition.h"
#include "lib/query/timerange.h"

struct selection_rules {
	rewrite_list rewrites;
	condition_list conditions;
	time_ranges times;
	const char *event; /* a name or a glob; NULL for all */
	bool wall_clock;   /* the off-CPU event takes in the time on the CPU, and is the only one */
};

void selection_rules_release(struct selection_rules *rules);
bool selection_rules_want_event(const struct selection_rules *rules,
				const struct profile_event *event);

struct event_tally {
	bool known, wanted;
	uint64_t seen; /* chosen or not */
};

/* The event that has the time on the CPU, or NULL. */
struct profile_event *profile_clock_event(const struct profile *profile);

struct selection {
	struct sample_sink sink;
	struct sample_sink *next;
	struct selection_rules *rules;
	struct profile *profile;
	struct symbolizer *symbolizer;
	const struct profile *source; /* the recording that the samples now come from */
	const char *path;	      /* of that; NULL if it is live */
	struct time_span span; /* the caller fills in the samples' times if the rules need them */
	VEC(struct event_tally) events;
	id_vec rewritten_sets, rewritten_threads; /* the new number + 1, by the old */
	uint32_t generation;

	/* What there was to choose from, to explain a choice that can match nothing. */
	uint64_t wanted_count, in_time_count, kept_count; /* of samples, after each stage */
	uint64_t first_ns, last_ns;
	struct interner label_keys;
	VEC(bool) noted_sets;
	bool has_cgroups, has_cpus;
};

void selection_init(struct selection *selection, struct selection_rules *rules,
		    struct profile *profile, struct symbolizer *symbolizer,
		    struct sample_sink *next);
void selection_release(struct selection *selection);

/* The next samples are from this recording, which gives their host, file and start of time. */
void selection_set_source(struct selection *selection, const struct profile *source,
			  const char *path);

/* How many samples of the event there were before the choice. */
uint64_t selection_seen(const struct selection *selection, uint32_t event);
