/* One recording of either format, read into whole samples. */
#pragma once

#include "lib/object/store.h"
#include "lib/profile/profile.h"
#include "lib/query/timerange.h"
#include "lib/unwind/unwind.h"

struct replay_request {
	const char *path;
	struct profile *profile;
	struct object_store *objects;
	enum unwinder_kind unwinder;
	struct sample_sink *sink;
	struct recording_origin
		*origin;	  /* room for that of a perf.data, which `objects` then refers to */
	struct time_span *span;	  /* if not NULL, it is filled in before the first sample */
	struct work_stats *stats; /* the unwinder's are added to it */
	uint64_t *bytes_read;	  /* is added to */
};

struct error *replay_recording(const struct replay_request *request);
