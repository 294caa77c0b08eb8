/* Private to lib/file/perf: the records of one file, one after another and unpacked. */
#pragma once

#include "lib/file/stream.h"
#include "lib/record/record.h"

#include <zstd.h>

/* The types of record that perf adds to the kernel's. */
enum perf_own_type {
	OWN_ATTR = 64,
	OWN_TRACING_DATA = 66,
	OWN_BUILD_ID = 67,
	OWN_END_OF_ROUND = 68,
	OWN_AUXTRACE_INFO = 70,
	OWN_AUXTRACE = 71,
	OWN_EVENT_UPDATE = 78,
	OWN_FEATURE = 80,
	OWN_COMPRESSED = 81,
	OWN_COMPRESSED2 = 83,
};

/* Set `in` and `end`, and leave the rest zero. */
struct perf_lane {
	struct stream *in;
	uint64_t end; /* the offset at which its records stop, if the input lasts */
	bool ended;
	bool is_cut;	 /* it ended inside a record */
	bool is_damaged; /* it ended at bytes that are no record */

	ZSTD_DCtx *zstd; /* one stream runs through all compressed records */
	ZSTD_inBuffer packed;
	bool may_have_output;
	struct buffer unpacked;
	size_t unpacked_at;

	/* The latest record, if it is a large sample whose middle has yet to be read. */
	struct buffer hollow;
	uint64_t hollow_offset;
	size_t hole_start;
};

/*
 * `out` has its header, and is valid until the lane or its stream is next read. Empty at the end.
 * Of a sample, only the first kilobyte is sure to be there until it has been decoded.
 */
struct error *perf_lane_next(struct perf_lane *lane, struct bytes *out);

/* Decodes the latest record. One that breaks its layout gives an error of kind ERROR_CORRUPT. */
struct error *perf_lane_decode(struct perf_lane *lane, struct bytes bytes,
			       const struct record_layout *layout, struct record *out);

void perf_lane_release(struct perf_lane *lane);
