/* The part of prof record that sends its samples on to an OTLP server. */
#pragma once

#include "cmd/options.h"
#include "lib/export/otlp/stream.h"
#include "lib/session/session.h"

struct forward_settings {
	const char *url; /* NULL if nothing is to be sent */
	uint64_t interval_ns;
	struct otlp_options content;
};

/* The settings of this group are a struct forward_settings. */
extern const struct option_def forward_options[];

/* Call it before opening the session. Without a URL it leaves `stream` zeroed. */
struct error *forward_open(struct otlp_stream *stream, const struct forward_settings *settings,
			   const struct live_settings *live, struct session *session);

/* These do nothing with a zeroed stream. */
struct error *forward_take(struct otlp_stream *stream, const struct sample *sample);
void forward_poll(struct otlp_stream *stream);

/*
 * Waits up to 30 seconds for pending batches, then reports how many samples were sent or dropped.
 */
void forward_finish(struct otlp_stream *stream, bool quiet);
