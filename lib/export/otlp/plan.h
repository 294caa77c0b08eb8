/*
 * Divides the samples of an export into OTLP profiles, and chooses the type and shape of each.
 *
 * OTLP lets a Sample list any number of values, but Pyroscope converts it to a pprof sample, which
 * has one. It takes a list of values only for time off the CPU, and counts a list of bare
 * timestamps. It also refuses a profile that is too large, and type names with certain characters.
 */
#pragma once

#include "lib/export/catalog.h"

/* What a profile's Samples hold for the samples that share a stack and attributes. */
enum otlp_shape {
	OTLP_TIMES,	       /* one Sample with their timestamps, each of which counts as 1 */
	OTLP_VALUES_AND_TIMES, /* one Sample with their periods and timestamps */
	OTLP_SUM,	       /* one Sample with the sum of their periods */
	OTLP_SINGLES,	       /* a Sample for each, with its period and timestamp */
};

struct otlp_event_type {
	char *name;
	const char *unit;
	enum otlp_shape shape;
	bool counts_ticks; /* its sample type is samples/count, and only its period type is `name`
			    */
};

struct otlp_member {
	uint32_t host, event;
	uint64_t tick_ns; /* the sample's period if its event counts ticks, else 0 */
	const struct timed_sample *sample;
};

struct otlp_profile {
	const struct otlp_member *first,
		*end;		   /* of one host and event, by bucket and then by time */
	uint64_t start_ns, end_ns; /* on the samples' clock */
	uint64_t period;	   /* 0 if it is to have no period type */
	uint64_t lost;
};

struct otlp_plan {
	struct export_job *job;
	bool is_compact;
	VEC(struct otlp_event_type) types; /* by event */
	VEC(struct otlp_member) members;
	VEC(struct otlp_profile) profiles; /* a host's are together, and none is empty */
};

/* The job must be timed and settled. For a compact plan, call otlp_compact() first. */
void otlp_plan_init(struct otlp_plan *plan, struct export_job *job, bool is_compact);
void otlp_plan_release(struct otlp_plan *plan);

/* Starts a catalog whose stacks are as deep as the plan allows. */
void otlp_plan_init_catalog(const struct otlp_plan *plan, struct catalog *catalog);

/* Loads the bucket's labels, under the names that are sent, and the facts about its thread. */
void otlp_plan_load_labels(const struct otlp_plan *plan, struct catalog *catalog, uint32_t bucket);
