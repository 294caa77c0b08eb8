/* The printers of tallies. */
#pragma once

#include "cmd/view/tally.h"
#include "lib/base/json.h"

/* `width` is the terminal's width, or 0 to never truncate a line. */
void print_tally(FILE *out, const struct tally *tally, size_t width, bool with_histograms);
void print_tally_csv(FILE *out, const struct tally *tally, bool with_titles);

/* The first appends "25 never closed, 0 never opened, 0 lost"; the second, the probes' overhead. */
void describe_spans(struct buffer *out, const struct profile_event *event);
void describe_span_cost(struct buffer *out, struct span_cost cost);

/* Adds members to an open object. */
void json_tally(struct json *json, const struct tally *tally, bool with_histograms, FILE *out);
