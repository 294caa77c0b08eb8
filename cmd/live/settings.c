#include "cmd/live/settings.h"

#include "lib/base/units.h"

static struct live_settings *live(void *settings)
{
	return settings;
}

static struct error *add_events(void *s, const char *value)
{
	return event_specs_parse(&live(s)->events, value);
}

static struct error *set_frequency(void *s, const char *value)
{
	return sampling_parse_frequency(&live(s)->sampling, value);
}

static struct error *set_period(void *s, const char *value)
{
	return sampling_parse_period(&live(s)->sampling, value);
}

static struct error *set_call_graph(void *s, const char *value)
{
	return sampling_parse_call_graph(&live(s)->sampling, value ?: "dwarf");
}

static struct error *set_ring_size(void *s, const char *value)
{
	uint64_t size;

	if (parse_uint(value, &size))
		size = MIN(size, UINT32_MAX) * getpagesize();
	else if (!parse_size(value, &size))
		size = 0;
	if (!size || size > 1 << 30)
		return error_new(
			ERROR_USAGE,
			"'%s' is not a ring size; give a number of pages, or a size up to 1G such as 16M",
			value);
	live(s)->ring_size = MAX(size, (size_t)getpagesize());
	return NULL;
}

struct error *unwinder_kind_parse(const char *text, enum unwinder_kind *out)
{
	int choice;

	TRY(option_choose("unwinder", text, (const char *const[]){ "libdw", "libunwind", NULL },
			  &choice));
	*out = choice ? UNWINDER_LIBUNWIND : UNWINDER_RULES;
	return NULL;
}

static struct error *set_unwinder(void *s, const char *value)
{
	return unwinder_kind_parse(value, &live(s)->unwinder);
}

const struct option_def what_options[] = {
	{ 'e', "event", "EVENT,...", "events to sample (default: cycles, else cpu-clock)",
	  OPTION_CALLS(add_events) },
	{ 'F', "freq", "HZ", "samples per second (default: 999)", OPTION_CALLS(set_frequency) },
	{ 'c', "count", "PERIOD", "events per sample, instead of -F", OPTION_CALLS(set_period) },
	{ 'g', "stacks", NULL, "take DWARF stacks, which is the default",
	  OPTION_CALLS(set_call_graph) },
	{ 0, "call-graph", "MODE", "dwarf[,BYTES], fp or none", OPTION_CALLS(set_call_graph) },
	{ 0, "unwinder", "NAME", "libdw (default) or libunwind", OPTION_CALLS(set_unwinder) },
	{ 'm', "mmap-pages", "PAGES", "ring size per CPU, in pages or as 16M",
	  OPTION_CALLS(set_ring_size) },
	{ 0 },
};

static struct error *add_ids(id_vec *ids, const char *value, const char *what)
{
	if (parse_id_list(value, ids))
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a list of %s; give numbers with commas between them", value,
			 what);
}

static struct error *add_pids(void *s, const char *value)
{
	return add_ids(&live(s)->target.pids, value, "process ids");
}

static struct error *add_tids(void *s, const char *value)
{
	return add_ids(&live(s)->target.tids, value, "thread ids");
}

static struct error *add_trees(void *s, const char *value)
{
	return add_ids(&live(s)->target.trees, value, "process ids");
}

static struct error *add_cpus(void *s, const char *value)
{
	return add_ids(&live(s)->target.cpus, value, "CPUs");
}

static struct error *set_duration(void *s, const char *value)
{
	if (parse_duration(value, &live(s)->duration_ns) && live(s)->duration_ns)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a duration; write it like 10, 500ms or 1m30s",
			 value);
}

const struct option_def who_options[] = {
	{ 'p', "pid", "PID,...", "running processes, and children that they start later",
	  OPTION_CALLS(add_pids) },
	{ 't', "tid", "TID,...", "running threads", OPTION_CALLS(add_tids) },
	{ 0, "tree", "PID", "a running process with all its descendants", OPTION_CALLS(add_trees) },
	{ 'a', "all-cpus", NULL, "the whole machine",
	  OPTION_SETS(struct live_settings, target.whole_machine) },
	{ 'C', "cpu", "CPUS", "only these CPUs, such as 0,2-3", OPTION_CALLS(add_cpus) },
	{ 'G', "cgroup", "CGROUP", "the processes of one control group",
	  OPTION_SETS(struct live_settings, target.cgroup) },
	{ 0, "duration", "TIME", "stop after this long, such as 10s or 1m30s",
	  OPTION_CALLS(set_duration) },
	{ 0 },
};

struct error *live_settings_check(const struct live_settings *s)
{
	const struct target *target = &s->target;

	if (target_is_machine(target) &&
	    (target->pids.count || target->tids.count || target->trees.count))
		return error_new(
			ERROR_USAGE,
			"-a and -G cannot go with -p, -t or --tree; choose one kind of target");
	return NULL;
}

void live_settings_release(struct live_settings *s)
{
	event_specs_release(&s->events);
	target_release(&s->target);
}
