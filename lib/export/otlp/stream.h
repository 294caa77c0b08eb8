/* A live run's samples, sent as OTLP in batches. */
#pragma once

#include "lib/export/export.h"
#include "lib/export/otlp/sender.h"
#include "lib/export/otlp/series.h"
#include "lib/profile/copier.h"

struct otlp_stream_options {
	const char *url;     /* see otlp_endpoint_read() */
	const char *program; /* names the service if the environment does not; may be NULL */
	const char *version;
	uint64_t interval_ns;
	struct otlp_options content;	 /* after otlp_options_settle() */
	const struct notifier *notifier; /* may be NULL */
	const struct profile *profile;	 /* its tables may be reset between two samples */
	struct object_store *objects;
};

/* A batch copies its samples into its own tables, so exporting adds nothing to the run's tables. */
struct otlp_batch {
	struct profile profile; /* its events are copies that borrow their strings */
	struct table_copier copier;
	struct symbolizer symbolizer;
	struct export_job job;
};

/* It must be zeroed before otlp_stream_open(), and must not move afterwards. */
struct otlp_stream {
	struct sample_sink sink;
	struct otlp_stream_options options;
	struct otlp_endpoint endpoint;
	otlp_pairs resource;
	struct otlp_sender *sender;
	struct series_limiter series;

	struct otlp_batch *batch; /* NULL while it would be empty */
	uint32_t generation;
	uint64_t batches_sent;
	uint64_t interval_start_ns, sent_until_ns; /* 0 before the first batch */
	VEC(uint64_t) lost_before;		   /* by event */
};

/* Only reads the settings: it makes no connection, and does not use the profile yet. */
struct error *otlp_stream_open(struct otlp_stream *stream,
			       const struct otlp_stream_options *options);

/* Sends the batch if its interval is over, or if the profile is finished. */
void otlp_stream_advance(struct otlp_stream *stream, uint64_t now_ns);

void otlp_stream_release(struct otlp_stream *stream);
