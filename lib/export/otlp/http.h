/* One POST at a time to an OTLP/HTTP server, through libcurl. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/export/otlp/settings.h"

enum otlp_outcome {
	OTLP_ACCEPTED,
	OTLP_PARTLY_ACCEPTED,
	OTLP_REJECTED, /* do not retry */
	OTLP_BUSY,     /* try again */
	OTLP_ABSENT,   /* try again; the server could not be reached at all */
};

struct otlp_answer {
	enum otlp_outcome outcome;
	uint64_t retry_after_ns; /* 0 if the server did not say */
	char *problem;		 /* or NULL; the caller frees it */
};

struct otlp_client;

/*
 * Borrows `endpoint`. During a request, `should_stop` is called at least once a second, and
 * returning true aborts the request.
 */
struct error *otlp_client_open(const struct otlp_endpoint *endpoint,
			       bool (*should_stop)(void *context), void *context,
			       struct otlp_client **out);
void otlp_client_free(struct otlp_client *client);

/* `body` must be compressed if the endpoint says so. */
struct otlp_answer otlp_client_post(struct otlp_client *client, struct bytes body);
