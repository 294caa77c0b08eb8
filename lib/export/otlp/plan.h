/*
 * Divides the samples of an export into OTLP profiles, and chooses the type and shape of each.
 *
 * Pyroscope dictates most choices. OTLP lets a Sample list any number of values, but Pyroscope
 * converts each to a pprof sample, which has one. It accepts a list of values only for off-CPU
 * time, and treats a list of bare timestamps as a count. It also rejects a profile that is too
 * large, and type names with certain characters.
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
	/* The sample type is samples/count, and `name` is only the period type. */
	bool counts_ticks;
};

/* A sample, with the keys that decide which OTLP profile it goes in. */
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
	VEC(struct otlp_profile) profiles; /* grouped by host; none is empty */
};

/*
 * The job's format must be `timed`, and export_settle() must have run. For a compact plan, call
 * otlp_compact() first.
 */
void otlp_plan_init(struct otlp_plan *plan, struct export_job *job, bool is_compact);
void otlp_plan_release(struct otlp_plan *plan);

/* Starts a catalog whose stacks are as deep as the plan allows. */
void otlp_plan_init_catalog(const struct otlp_plan *plan, struct catalog *catalog);

/*
 * Sets catalog->labels to the attributes to send for a bucket: its labels, its thread's name and,
 * at full detail, its pid and tid.
 */
void otlp_plan_load_labels(const struct otlp_plan *plan, struct catalog *catalog, uint32_t bucket);
