#include "cmd/view/settings.h"

#include "lib/base/units.h"

static struct view_settings *view_of(void *settings)
{
	return settings;
}

static struct error *add_keys(void *s, const char *value)
{
	return key_list_parse(&view_of(s)->keys, value);
}

static struct error *add_condition(void *s, const char *value)
{
	return condition_list_add(&view_of(s)->rules.conditions, value);
}

static struct error *add_times(void *s, const char *value)
{
	view_of(s)->rules.times_text = value;
	return time_ranges_parse(&view_of(s)->rules.times, value);
}

static struct error *set_quantum(void *s, const char *value)
{
	uint64_t *quantum_ns = &view_of(s)->rules.time_quantum_ns;

	if (parse_duration(value, quantum_ns) && *quantum_ns)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not an interval; give a time, such as 100ms or 1m",
			 value);
}

static struct error *add_rewrite(void *s, const char *value)
{
	return rewrite_list_add(&view_of(s)->rules.rewrites, value);
}

static struct error *add_fold(void *s, const char *value)
{
	return rewrite_list_add_fold(&view_of(s)->rules.rewrites, value);
}

static struct error *show_trees(struct view_settings *view, enum trees trees, const char *function)
{
	view->trees |= trees;
	if (!function)
		return NULL;
	if (!*function)
		return error_new(ERROR_USAGE,
				 "a function must follow the '='; name one, or leave that out");
	if (view->tree_function && strcmp(view->tree_function, function) != 0)
		return error_new(ERROR_USAGE, "trees are of one function or of all; name only one");
	free(view->tree_function);
	view->tree_function = xstrdup(function);
	return NULL;
}

static struct error *show_callers(void *s, const char *value)
{
	return show_trees(s, TREES_CALLERS, value);
}

static struct error *show_callees(void *s, const char *value)
{
	return show_trees(s, TREES_CALLEES, value);
}

static struct error *count_children(void *s, const char *value UNUSED)
{
	view_of(s)->by_total = true;
	view_of(s)->self_only = false;
	return NULL;
}

static struct error *count_self(void *s, const char *value UNUSED)
{
	view_of(s)->by_total = false;
	view_of(s)->self_only = true;
	return NULL;
}

static struct error *set_limit(void *s, const char *value)
{
	view_of(s)->has_limit = true;
	if (!parse_percent(value, &view_of(s)->limit))
		return error_new(ERROR_USAGE,
				 "'%s' is not a percentage; give a number from 0 to 100", value);
	return NULL;
}

static struct error *check_one_choice_of_event(const struct selection_rules *rules)
{
	if (rules->wall_clock && rules->event)
		return error_new(
			ERROR_USAGE,
			"--wall-clock already chooses the on-CPU and off-CPU events; leave out either it or --only-event");
	return NULL;
}

static struct error *choose_event(void *s, const char *value)
{
	if (!*value)
		return error_new(ERROR_USAGE,
				 "the value of --only-event is empty; write --only-event NAME");
	view_of(s)->rules.event = value;
	return check_one_choice_of_event(&view_of(s)->rules);
}

static struct error *choose_wall_clock(void *s, const char *value UNUSED)
{
	view_of(s)->rules.wall_clock = true;
	return check_one_choice_of_event(&view_of(s)->rules);
}

static struct error *choose_frames(void *s, const char *value)
{
	return frames_choice_parse(value, &view_of(s)->rules.frames);
}

const struct option_def view_options[] = {
	{ 's', "sort", "KEY,...", "group samples into rows by these keys: " KEY_NAMES,
	  OPTION_CALLS(add_keys), .choices = KEY_NAMES },
	{ 0, "where", "CONDITION",
	  "keep only the samples that match, such as comm=api, label:size>100 or stack~parse (~ takes a regular expression)",
	  OPTION_CALLS(add_condition) },
	{ 0, "only-event", "NAME", "keep only the events that match this name or shell pattern",
	  OPTION_CALLS(choose_event) },
	{ 0, "wall-clock", NULL,
	  "show on-CPU and off-CPU time together as one event; needs samples taken with --off-cpu",
	  OPTION_CALLS(choose_wall_clock) },
	{ 0, "time", "FROM,TO",
	  "keep only the samples in a time range, such as 12:05,12:30 or +2s,+5s (from the start) or 10%,50%",
	  OPTION_CALLS(add_times) },
	{ 0, "time-quantum", "TIME", "the interval of -s time (default: one that gives up to 24)",
	  OPTION_CALLS(set_quantum) },
	{ 0, "rewrite", "KEY=s/REGEX/TEXT/",
	  "replace REGEX by TEXT in the values of a key, such as comm or sym, before filtering and grouping",
	  OPTION_CALLS(add_rewrite) },
	{ 0, "fold-literals", "KEY",
	  "replace numbers and quoted strings in the values of a key, such as label:query, by ?, so that similar values group together",
	  OPTION_CALLS(add_fold) },
	{ 0, "callers", "[=FUNCTION]",
	  "show the tree of each row's callers, or only that of FUNCTION",
	  OPTION_CALLS(show_callers) },
	{ 0, "callees", "[=FUNCTION]",
	  "show the tree of the functions that each row calls, or only that of FUNCTION",
	  OPTION_CALLS(show_callees) },
	{ 0, "children", NULL, "sort rows by total cost, which includes callees",
	  OPTION_CALLS(count_children) },
	{ 0, "no-children", NULL, "count only self cost, which excludes callees",
	  OPTION_CALLS(count_self) },
	{ 0, "no-inline", NULL, "attribute inlined code to the function that it was inlined into",
	  OPTION_SETS(struct view_settings, no_inlines) },
	{ 0, "full-names", NULL, "do not shorten the names of functions in text",
	  OPTION_SETS(struct view_settings, full_names) },
	{ 0, "frames", "WHICH",
	  "frames to show: mixed (without an interpreter's own C frames, or the kernel and system libraries under a wait), all, native or managed",
	  OPTION_CALLS(choose_frames), .choices = FRAMES_CHOICES },
	{ 0, "percent-limit", "N",
	  "hide rows and call-tree branches with less than N percent of the cost; 0 shows all",
	  OPTION_CALLS(set_limit) },
	{ 0 },
};

struct error *view_refuse_tree_function(const struct view_settings *view)
{
	if (!view->tree_function)
		return NULL;
	return error_new(
		ERROR_USAGE,
		"only 'prof report' shows the tree of one function; here, use --where 'stack=%s'",
		view->tree_function);
}
