/* Records in, samples out. */
#pragma once

#include "lib/resolve/tracer.h"

struct resolver_options {
	struct tracer_options tracing;
	struct sample_sink *sink;
};

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

/* Where a source puts its records. */
struct record_sink *resolver_input(struct resolver *resolver);

struct work_stats resolver_stats(const struct resolver *resolver);
