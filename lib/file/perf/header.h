/*
 * Private to lib/file/perf: what a perf.data file says about itself. A file has it in sections
 * before and after the records; a pipe sends the same things as records of their own.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/file/stream.h"
#include "lib/profile/profile.h"
#include "lib/record/origin.h"
#include "lib/record/record.h"

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_HARDWARE_TRACE = 18,
	FEATURE_STAT = 19,
	FEATURE_FOLDER = 24,
	FEATURE_COMPRESSION = 27,
	FEATURE_CLOCK = 29,
};

/* One of perf's attrs. */
struct perf_source {
	struct perf_event_attr attr;
	struct record_layout layout;
	struct record_layout as_member; /* for samples that the leader of its group took */
	char *name;
	uint64_t lost_in_rings, lost_by_count;
};

struct perf_tracepoint {
	uint64_t id;
	char *name;
	char *format;
};

/* Set `profile` and leave the rest zero. */
struct perf_header {
	struct profile *profile;
	VEC(struct perf_source *) sources;
	struct map by_id;
	struct buffer event_names; /* that feature's body, which may come before the attrs */
	VEC(struct perf_tracepoint) tracepoints;
	struct interner paths;
	VEC(struct build_id) build_ids; /* by path */
	char *architecture;
	uint64_t wall_minus_sample_ns; /* 0 if unknown */

	bool is_pipe, is_folder;
	bool has_off_cpu_totals; /* it may be from perf record --off-cpu */
	bool lacks_features;	 /* the writer died, or the end was cut off */
	uint64_t data_end;
};

/* Reads a file's sections, or a pipe's first bytes, and leaves `in` at the first record. */
struct error *perf_header_read(struct perf_header *header, struct stream *in);

struct error *perf_header_add_source(struct perf_header *header, struct bytes attr,
				     struct bytes ids);
struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
				      struct bytes body);

/* Whether perf_header_add_feature() has a use for it. */
bool perf_feature_is_wanted(uint64_t feature);

/* `records` is any number of build ID records. */
void perf_header_add_build_ids(struct perf_header *header, struct bytes records);
void perf_header_add_tracepoints(struct perf_header *header, struct bytes tracing_data);

/* Once all attrs are known: fills in the profile's events. */
struct error *perf_header_list_events(struct perf_header *header);

/* All but the time and the owner. */
struct recording_origin perf_header_origin(const struct perf_header *header);

/* The attr that a kernel record belongs to, or NULL if it names one that there is not. */
struct perf_source *perf_header_source_of(const struct perf_header *header, struct bytes record);

/* Empty if the file lists none for that path, or several. */
struct build_id perf_header_build_id(const struct perf_header *header, const char *path);

struct error *perf_refuse_hardware_trace(void);

void perf_header_release(struct perf_header *header);
