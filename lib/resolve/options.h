/* What a resolver works with. */
#pragma once

#include "lib/event/event.h"
#include "lib/label/threads.h"
#include "lib/record/order.h"
#include "lib/symbol/kallsyms.h"
#include "lib/unwind/unwind.h"

/* All pointers are borrowed. */
struct resolver_options {
	struct profile *profile;
	struct object_store *objects;
	struct sample_sink *sink;
	enum unwinder_kind unwinder;
	size_t workers;			    /* as for pool_new() */
	struct kernel_lookup kernel_lookup; /* may be zero */

	/* For a live run only. */
	const struct event_list *events;
	struct programs *programs;
	struct thread_labels *thread_labels;
	const variable_labels *variables;
	field_list given_labels; /* for every sample */
	bool defers_unwinding;	 /* samples keep their stack copies, for --unwind later */
	bool no_managed_frames;
	bool keeps_late_names; /* as in struct runtime_context */
};
