/* Records in, samples out. */
#pragma once

#include "lib/resolve/tracer.h"

struct resolver_options {
	struct tracer_options tracing;
	struct sample_sink *sink;
	const struct event_list *events; /* NULL unless the records come from a capture of them */
	field_list given_labels;	 /* borrowed; for every sample */
};

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

/* Where a source puts its records. */
struct record_sink *resolver_input(struct resolver *resolver);

struct work_stats resolver_stats(const struct resolver *resolver);
