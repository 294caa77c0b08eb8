/* Reads one recording, in prof's format or as perf.data, and delivers its unwound samples. */
#pragma once

#include "lib/object/store.h"
#include "lib/profile/profile.h"
#include "lib/query/durations.h"
#include "lib/query/timerange.h"
#include "lib/unwind/unwind.h"

struct replay_request {
	const char *path;
	struct profile *profile;
	struct object_store *objects;
	enum unwinder_kind unwinder;
	size_t workers; /* as for pool_new() */
	struct sample_sink *sink;
	/* Storage for the origin of a perf.data file, to which `objects` then points. */
	struct recording_origin *origin;
	struct time_span *span;	  /* if not NULL, it is filled in before the first sample */
	struct span_list *spans;  /* likewise */
	struct work_stats *stats; /* the unwinder's statistics are added to it */
	uint64_t *bytes_read;	  /* the number of bytes read is added to it */
};

struct error *replay_recording(const struct replay_request *request);

/* When and where a recording was made. See struct profile for the times. */
struct recording_extent {
	uint64_t start_ns, end_ns, start_wall_ns, run_start_ns;
	char host[72];
	bool has_heap;
};

/* Without `with_end`, only the head of a prof.data file is read, and nothing of a perf.data file.
 */
struct error *replay_extent(const char *path, bool with_end, struct recording_extent *out);
