/* Collects the slowest spans of one event while samples are read, and prints them. */
#pragma once

#include "lib/profile/json.h"
#include "lib/query/breakdown.h"

struct slow_span {
	uint64_t ns, end_ns;
	uint64_t task;
	struct sample_context context;
};

typedef VEC(struct slow_span) slow_spans;

/*
 * slowest_offer() keeps at least the `wanted` slowest spans. After the last span, slowest_finish()
 * sorts them and drops the rest.
 */
void slowest_offer(slow_spans *spans, size_t wanted, const struct sample *sample, uint64_t task);
void slowest_finish(slow_spans *spans, size_t wanted);

/* Unless `breakdown` is NULL, these say where the time of each span went. */
void print_slowest(FILE *out, const slow_spans *spans, const struct profile *profile,
		   struct symbolizer *symbolizer, struct breakdown *breakdown);
void json_slowest(struct json *json, const slow_spans *spans, struct symbolizer *symbolizer,
		  struct breakdown *breakdown);
