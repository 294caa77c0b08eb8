/*
 * Delivers requests from a thread of its own, in order, trying again as OTLP prescribes. Those that
 * wait are bounded in number and size, and the oldest give way.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/export/otlp/settings.h"

enum {
	OTLP_MOST_WAITING = 64, /* batches, each of which may be many requests */
	OTLP_MOST_WAITING_BYTES = 32 << 20,
};

/* In samples. */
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

/* What is not delivered within that time is dropped. A later call can only shorten it. */
void otlp_sender_close(struct otlp_sender *sender, uint64_t within_ns);

/* Also gives `notifier` what has gone wrong since the last call, unless it did so before. */
struct otlp_tally otlp_sender_poll(struct otlp_sender *sender, const struct notifier *notifier);
