/* What a live run samples, and in which processes. */
#pragma once

#include "lib/capture/target.h"
#include "lib/event/syntax.h"
#include "lib/event/variable_label.h"
#include "lib/record/field.h"
#include "lib/unwind/unwind.h"

struct live_settings {
	event_specs events;
	struct sampling sampling;
	size_t ring_size;
	enum unwinder_kind unwinder;
	bool unwind_later;
	bool keeps_late_names; /* the samples go to a file: see lib/profile/late_names.h */
	bool releases_objects; /* the sink needs no file once its processes have gone */
	field_list labels;     /* they borrow from the command line */
	variable_labels variables;
	bool no_managed_frames;
	bool all_user, all_kernel;
	bool data_addresses;
	bool off_cpu, goroutines;
	uint64_t heap_mean;    /* bytes between samples, with --heap; else 0 */
	bool has_heap_mean;    /* the user gave it */
	bool wall_clock;       /* see `has_wall_clock` in struct profile */
	const struct api *api; /* or NULL */
	bool per_cpu_timers;
	double max_overhead_percent; /* 0 for no limit */
	bool limits_quietly;	     /* that limit only lowers rates, and without a warning */
	uint32_t spans;
	bool nests;

	struct target target;
	uint64_t duration_ns;
	uint64_t delay_ns;	  /* before sampling starts */
	bool attaches_to_command; /* set after that delay, when the command has become a tree of
				     `target` */
	char **command;		  /* NULL if there is none */
};
