/*
 * Private to lib/file/perf: the header of perf.data, with its attrs and features. A file has these
 * in sections before and after the records. A pipe sends them as PERF_RECORD_HEADER_* records.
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

/* One event of the file, which perf calls an evsel: its perf_event_attr, and what we derive. */
struct perf_evsel {
	struct perf_event_attr attr;
	struct record_layout layout;
	/* For samples made from its group leader's PERF_SAMPLE_READ. */
	struct record_layout as_member;
	const struct perf_evsel *leader; /* whose layout that is */
	char *name;
	/* The sums of its PERF_RECORD_LOST and of its PERF_RECORD_LOST_SAMPLES records. */
	uint64_t lost_in_rings, lost_by_count;
};

struct perf_tracepoint {
	uint64_t id;
	char *name;
	char *format;
};

struct perf_header {
	struct profile *profile;
	VEC(struct perf_evsel *) evsels;
	struct map by_id;
	struct buffer event_names; /* HEADER_EVENT_DESC, kept since it may precede the attrs */
	VEC(struct perf_tracepoint) tracepoints;
	struct interner paths;
	VEC(struct build_id) build_ids; /* by path */
	char *architecture;
	uint64_t wall_minus_sample_ns; /* 0 if unknown */

	bool is_pipe, is_folder;
	bool has_off_cpu_totals; /* it may be from perf record --off-cpu */
	bool lacks_features;	 /* perf was killed, or the file was truncated */
	uint64_t data_end;
};

static inline struct perf_header perf_header_of(struct profile *profile)
{
	return (struct perf_header){ .profile = profile };
}

/* Reads a file's sections, or a pipe's first bytes, and leaves `in` at the first record. */
struct error *perf_header_read(struct perf_header *header, struct stream *in);

struct error *perf_header_add_evsel(struct perf_header *header, struct bytes attr,
				    struct bytes ids);
struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
				      struct bytes body);

/* Whether perf_header_add_feature() uses this feature. */
bool perf_feature_is_wanted(uint64_t feature);

/* `records` is any number of build ID records. */
void perf_header_add_build_ids(struct perf_header *header, struct bytes records);
void perf_header_add_tracepoints(struct perf_header *header, struct bytes tracing_data);

/* Fills in the profile's events. Call it once all attrs are known. */
struct error *perf_header_list_events(struct perf_header *header);

/* Where the file was recorded. The caller fills in `written_ns` and `owner`. */
struct recording_origin perf_header_origin(const struct perf_header *header);

/* The event that a kernel record belongs to, or NULL if the record's id is unknown. */
struct perf_evsel *perf_header_evsel_of(const struct perf_header *header, struct bytes record);

/* The build ID that the file lists for `path`. Empty if it lists none, or conflicting ones. */
struct build_id perf_header_build_id(const struct perf_header *header, const char *path);

struct error *perf_hardware_trace_error(void);

void perf_header_release(struct perf_header *header);
