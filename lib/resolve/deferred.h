/* The stage that unwinds the stack copies of a recording made with --unwind later. */
#pragma once

#include "lib/label/scope.h"
#include "lib/object/store.h"
#include "lib/resolve/stack_builder.h"

struct deferred {
	struct sample_sink sink; /* samples without a copy pass straight through */
	struct sample_sink *next;
	struct object_store *objects;
	struct stack_builder builder;
	struct unwinder *unwinder;
	struct pool *pool; /* the caller may set it, and it is freed with the rest */
	VEC(struct address_space *) spaces; /* by layout */

	id_vec recorded;
	struct scopes scopes;
	field_list labels;
};

void deferred_init(struct deferred *deferred, struct profile *profile, struct object_store *objects,
		   enum unwinder_kind kind, struct sample_sink *next);
void deferred_release(struct deferred *deferred);
