/* The failed calls and misused handles that --api has found, counted by labels and stack. */
#pragma once

#include "cmd/print/sample.h"
#include "lib/base/map.h"

struct problem {
	struct sample_context context;
	uint64_t count;
};

/* Zeroed means empty. */
struct problems {
	VEC(struct problem) list; /* in the order in which they first happened */
	struct map positions;
};

/* Ignores the samples of other events. */
void problems_add(struct problems *problems, const struct profile *profile,
		  const struct sample *sample);
void problems_release(struct problems *problems);

void print_problems(FILE *out, const struct problems *problems, struct symbolizer *symbolizer);

/* Adds the member "problems" to the open object, if there are any. */
void json_problems(struct json *json, const struct problems *problems,
		   const struct profile *profile, struct symbolizer *symbolizer);
