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
	struct sample_sink *sink;
	/* Storage for the origin of a perf.data file, to which `objects` then points. */
	struct recording_origin *origin;
	struct time_span *span;	  /* if not NULL, it is filled in before the first sample */
	struct span_list *spans;  /* likewise */
	struct work_stats *stats; /* the unwinder's statistics are added to it */
	uint64_t *bytes_read;	  /* the number of bytes read is added to it */
};

struct error *replay_recording(const struct replay_request *request);
