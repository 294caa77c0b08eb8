/* One span event's part of a tally, worked out and ready for any printer. */
#pragma once

#include "cmd/view/section.h"
#include "lib/base/json.h"
#include "lib/profile/latency.h"

/* Every span has this label, which tells apart the functions that one pattern matches. */
#define TALLY_KEYS "label:span"

/* It must not move. */
struct tally {
	struct view_settings view; /* a shallow copy, with its own `keys` if none were given */
	key_list default_keys;
	struct section section;
	struct latencies latencies;
	struct span_cost cost; /* of the probes, over the whole run */
};

/* `exact` is as for latencies_init(). */
void tally_init(struct tally *tally, struct section_request request, const timing_list *exact);
void tally_release(struct tally *tally);

/* cmd/print/tally.c. `width` is the terminal's, or 0 to cut nothing. */
void print_tally(FILE *out, const struct tally *tally, size_t width, bool with_histograms);
void print_tally_csv(FILE *out, const struct tally *tally, bool with_titles);

/* "25 never closed, 0 never opened, 0 lost", and what the probes cost. */
void describe_spans(struct buffer *out, const struct profile_event *event);
void describe_span_cost(struct buffer *out, struct span_cost cost);

/* Adds members to an open object. */
void json_tally(struct json *json, const struct tally *tally, bool with_histograms, FILE *out);
