/* The options that say what to sample and whom, for every command that samples. */
#pragma once

#include "cmd/options.h"
#include "lib/capture/target.h"
#include "lib/event/syntax.h"
#include "lib/label/variable.h"
#include "lib/record/field.h"
#include "lib/unwind/unwind.h"

struct live_settings {
	event_specs events;
	struct sampling sampling;
	size_t ring_size;
	enum unwinder_kind unwinder;
	bool unwind_later;
	field_list labels; /* they borrow from the command line */
	variable_labels variables;
	bool off_cpu;
	bool wall_clock; /* see `has_wall_clock` in struct profile */
	bool per_cpu_timers;
	double max_overhead_percent; /* 0 for no limit */
	uint32_t spans;
	bool nests;

	struct target target;
	uint64_t duration_ns;
	char **command; /* NULL if there is none */
};

/* Both take a struct live_settings. */
extern const struct option_def what_options[], who_options[];

void live_settings_release(struct live_settings *settings);

/* Refuses combinations that make no sense. */
struct error *live_settings_check(const struct live_settings *settings);

struct error *unwinder_kind_parse(const char *text, enum unwinder_kind *out);
