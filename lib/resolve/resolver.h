/* Records in, samples out. */
#pragma once

#include "lib/object/store.h"
#include "lib/profile/profile.h"

struct resolver_options {
	struct profile *profile;
	struct object_store *objects;
	struct sample_sink *sink;
	enum unwinder_kind unwinder;
	bool defers_unwinding;
};

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

/* Where a source puts its records. */
struct record_sink *resolver_input(struct resolver *resolver);

struct work_stats resolver_stats(const struct resolver *resolver);
