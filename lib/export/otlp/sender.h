/*
 * Sends requests in order from a background thread, with the retries that OTLP prescribes. The
 * queue is bounded in batches and in bytes, and drops its oldest requests when it is full.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/export/otlp/settings.h"

enum {
	OTLP_MAX_WAITING_BATCHES = 64, /* batches, each of which may be many requests */
	OTLP_MAX_WAITING_BYTES = 32 << 20,
};

/* Counts of samples. */
struct otlp_tally {
	uint64_t sent, dropped, waiting;
	uint64_t in_doubt; /* in requests of which the server rejected a part */
};

struct otlp_sender;

/* It borrows `endpoint`. The thread starts with the first request. */
struct error *otlp_sender_open(const struct otlp_endpoint *endpoint, struct otlp_sender **out);
void otlp_sender_free(struct otlp_sender *sender);

/* Takes over `request`. It never waits for the network. Batches are numbered consecutively. */
void otlp_sender_add(struct otlp_sender *sender, struct buffer *request, uint64_t batch,
		     uint64_t samples);

/*
 * Sets a deadline `within_ns` from now, after which unsent requests are dropped. A later call can
 * only bring the deadline forward.
 */
void otlp_sender_close(struct otlp_sender *sender, uint64_t within_ns);

/*
 * Returns the counts so far, and passes new problems to `notifier`. Each kind of problem is
 * reported only once until a request succeeds.
 */
struct otlp_tally otlp_sender_poll(struct otlp_sender *sender, const struct notifier *notifier);
