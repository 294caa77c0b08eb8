#include "cmd/live_options.h"

#include "lib/analysis/api/api.h"
#include "lib/analysis/heap/abi.h"
#include "lib/arch/syscalls.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <inttypes.h>

static struct live_settings *live(void *settings)
{
	return settings;
}

static struct error *add_events(void *s, const char *value)
{
	event_specs *events = &live(s)->events;
	size_t first = events->count;

	TRY(event_specs_parse(events, value));
	for (struct event_spec *spec = events->items + first; spec < events->items + events->count;
	     spec++) {
		if (!spec_has_return_value(spec))
			continue;
		spec->reports_hits = true;
		spec->use = USE_OPEN;
		spec->span = ++live(s)->spans;
	}
	return NULL;
}

static struct error *set_filter(void *s, const char *value)
{
	event_specs *events = &live(s)->events;

	if (!events->count)
		return error_new(ERROR_USAGE,
				 "--filter applies to the event before it; put it after -e");

	char *earlier = vec_last(events).filter;

	vec_last(events).filter =
		earlier ? xasprintf("(%s) && (%s)", earlier, value) : xstrdup(value);
	free(earlier);
	return NULL;
}

static struct error *add_label(void *s, const char *value)
{
	const char *equals = strchr(value, '=');
	char again[24];

	if (!equals || equals == value)
		return error_new(ERROR_USAGE, "'%s' is not a label; write KEY=VALUE", value);

	struct field label = { .key = { value, equals - value },
			       .text = bytes_of(equals + 1),
			       .bits = strtoll(equals + 1, NULL, 10) };

	/* A value is an integer only if it prints back unchanged, so 007 and 1.0 stay text. */
	snprintf(again, sizeof(again), "%" PRId64, (int64_t)label.bits);
	label.kind = strcmp(again, equals + 1) ? VALUE_TEXT : VALUE_SIGNED;
	vec_for(earlier, &live(s)->labels)
		if (bytes_equal(earlier->key, label.key))
			return error_new(ERROR_USAGE, "the label '%.*s' is given twice; keep one",
					 (int)label.key.size, value);
	vec_push(&live(s)->labels, label);
	return NULL;
}

static struct error *add_variable(void *s, const char *value)
{
	return variable_labels_add(&live(s)->variables, value);
}

static struct error *add_variable_list(void *s, const char *path)
{
	SCOPED(buffer_release) struct buffer contents = { 0 };
	size_t before = live(s)->variables.count;

	if (!io_read_file(path, &contents))
		return error_advise(error_from_errno(errno, "cannot read '%s'", path),
				    "name a file with one [KEY=]SYMBOL:TYPE a line");

	struct error *err = variable_labels_add_list(&live(s)->variables, buffer_bytes(&contents));

	if (!err && live(s)->variables.count == before)
		err = error_new(ERROR_USAGE,
				"the file names no variable; write one [KEY=]SYMBOL:TYPE a line");
	return err ? error_wrap(err, "'%s'", path) : NULL;
}

static struct error *add_label_events(struct live_settings *s, const char *value,
				      enum event_use use)
{
	size_t first = s->events.count;

	s->spans += use != USE_CLOSE;
	TRY(event_specs_parse(&s->events, value));
	for (struct event_spec *spec = s->events.items + first;
	     spec < s->events.items + s->events.count; spec++) {
		spec->use = use;
		spec->span = s->spans;
		spec->nests = s->nests && use != USE_SET_LABEL;
		if (use == USE_SET_LABEL && !spec->arguments.count)
			return error_new(
				ERROR_USAGE,
				"--set-label needs a named argument, as in '%s(KEY=arg1:str)'",
				spec->name);
	}
	return NULL;
}

static bool has_use(const struct live_settings *s, uint32_t span, enum event_use use)
{
	vec_for(spec, &s->events)
		if (spec->span == span && spec->use == use)
			return true;
	return false;
}

static struct error *add_label_setter(void *s, const char *value)
{
	return add_label_events(s, value, USE_SET_LABEL);
}

static struct error *add_span(void *s, const char *value)
{
	return add_label_events(s, value, USE_OPEN);
}

/* The system calls in which an event loop waits, as a filter for raw_syscalls:sys_enter. */
static struct error *add_poll_closer(void *s)
{
	SCOPED(buffer_release) struct buffer filter = { 0 };

	for (unsigned int number = 0; number < MAX_SYSCALLS; number++) {
		SCOPED(drop_memory) char *word = xasprintf(" %s ", host_syscall_name(number) ?: "");

		if (strstr(POLL_SYSCALLS, word))
			buffer_printf(&filter, "%sid == %u", filter.size ? " || " : "", number);
	}
	TRY(add_label_events(s, "raw_syscalls:sys_enter/name=poll/", USE_CLOSE));
	return set_filter(s, buffer_text(&filter));
}

static struct error *add_closer(void *s, const char *value)
{
	if (!has_use(s, live(s)->spans, USE_OPEN) && !has_use(s, live(s)->spans, USE_SET_LABEL))
		return error_new(
			ERROR_USAGE,
			"--until closes the --span or --set-label before it; put it after one");
	return strcmp(value, "poll") ? add_label_events(s, value, USE_CLOSE) : add_poll_closer(s);
}

static struct error *set_heap(void *s, const char *value)
{
	uint64_t *mean = &live(s)->heap_mean;

	*mean = DEFAULT_HEAP_MEAN;
	live(s)->has_heap_mean = value;
	if (value && (!parse_size(value, mean) || !*mean || *mean > 1 << 30))
		return error_new(ERROR_USAGE,
				 "'%s' is not a number of bytes from 1 to 1G; write --heap=64K",
				 value);
	return NULL;
}

static struct error *set_api(void *s, const char *value)
{
	size_t length = strcspn(value, "@");

	if (live(s)->api || !(live(s)->api = api_find((struct bytes){ value, length })))
		return error_new(ERROR_USAGE,
				 "'%s' cannot be traced; give --api once, as opencl or cuda",
				 value);
	return api_add_events(live(s)->api,
			      value[length] ? value + length + 1 : live(s)->api->library,
			      &live(s)->events, ++live(s)->spans);
}

static struct error *follow_goroutines(void *s, const char *value UNUSED)
{
	live(s)->off_cpu = live(s)->goroutines = true;
	return NULL;
}

/* --nest applies to the preceding --span. Given before any --span, it applies to all of them. */
static struct error *set_nesting(void *s, const char *value UNUSED)
{
	live(s)->nests |= !has_use(s, live(s)->spans, USE_OPEN);
	vec_for(spec, &live(s)->events)
		spec->nests |= spec->span == live(s)->spans && spec->use >= USE_OPEN;
	return NULL;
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

static struct error *set_max_overhead(void *s, const char *value)
{
	if (parse_percent(value, &live(s)->max_overhead_percent) &&
	    live(s)->max_overhead_percent > 0)
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a percentage above 0 and up to 100; write it like 5 or 2.5%%",
			 value);
}

const struct option_def event_options[] = {
	{ 'e', "event", "EVENT,...",
	  "events to sample (default: cycles if available, else cpu-clock); 'prof help events' has the syntax",
	  OPTION_CALLS(add_events) },
	{ 0, "filter", "EXPRESSION",
	  "record only the hits of the preceding marker, function or tracepoint that match, such as 'arg1 > 10'",
	  OPTION_CALLS(set_filter) },
	{ 0, "all-user", NULL, "leave out the kernel, as if each counter had :u",
	  OPTION_SETS(struct live_settings, all_user) },
	{ 0, "all-kernel", NULL, "leave out user code, as if each counter had :k",
	  OPTION_SETS(struct live_settings, all_kernel) },
	{ 0 },
};

const struct option_def what_options[] = {
	{ 'F', "freq", "HZ", "take HZ samples per second of CPU time (default: 999)",
	  OPTION_CALLS(set_frequency) },
	{ 'c', "count", "PERIOD", "take one sample every PERIOD events, instead of at a frequency",
	  OPTION_CALLS(set_period) },
	{ 'g', "stacks", NULL, "record call stacks by DWARF unwinding (default)",
	  OPTION_CALLS(set_call_graph) },
	{ 0, "call-graph", "MODE",
	  "how to record call stacks: dwarf[,BYTES] unwinds a copy of the stack (default), fp follows frame pointers, none records no stacks",
	  OPTION_CALLS(set_call_graph), .choices = "dwarf fp none" },
	{ 0, "unwinder", "NAME",
	  "unwinder for DWARF stacks: libdw (default), or libunwind as a slower cross-check",
	  OPTION_CALLS(set_unwinder), .choices = "libdw libunwind" },
	{ 'm', "mmap-pages", "PAGES",
	  "size of each CPU's ring buffer, in pages or as a size such as 16M",
	  OPTION_CALLS(set_ring_size) },
	{ 0, "off-cpu", NULL,
	  "also record the time that threads spend blocked or preempted, what they wait for, and who wakes them",
	  OPTION_SETS(struct live_settings, off_cpu) },
	{ 0, "goroutines", NULL,
	  "as --off-cpu, and also record the waits of Go's goroutines, by probing its scheduler",
	  OPTION_CALLS(follow_goroutines) },
	{ 0, "heap", "[=BYTES]",
	  "also sample allocations, once every BYTES on average (default: 512K), and follow them until they are freed",
	  OPTION_CALLS(set_heap) },
	{ 0, "api", "API[@LIBRARY]",
	  "time and check every call of an accelerator's API, opencl or cuda, for 'prof tally'",
	  OPTION_CALLS(set_api), .choices = "opencl cuda" },
	{ 0, "per-cpu-timers", NULL,
	  "sample with a timer per CPU instead of per thread, to catch threads that exit within one sampling period (needs root)",
	  OPTION_SETS(struct live_settings, per_cpu_timers) },
	{ 0, "max-overhead", "PERCENT",
	  "if profiling slows the target by more than PERCENT, lower the sampling rate or remove the costliest probe",
	  OPTION_CALLS(set_max_overhead) },
	{ 0, "no-managed-frames", NULL,
	  "do not read the frames of Python, Ruby, PHP, Java or JavaScript, which makes each sample and hit cheaper",
	  OPTION_SETS(struct live_settings, no_managed_frames) },
	{ 0, "var-label", "[KEY=]VARIABLE",
	  "label each sample with the value of a global or thread-local variable, written SYMBOL:TYPE[@FILE], or of a Python function's local variable, written py:FUNCTION:NAME",
	  OPTION_CALLS(add_variable) },
	{ 0, "var-labels", "FILE",
	  "label samples with the variables listed in FILE, one [KEY=]SYMBOL:TYPE or [KEY=]py:FUNCTION:NAME on each line",
	  OPTION_CALLS(add_variable_list) },
	{ 0, "label", "KEY=VALUE", "add this constant label to every sample",
	  OPTION_CALLS(add_label) },
	{ 0, "set-label", "EVENT",
	  "when a thread hits this marker or function, label its later samples with the named arguments, as in 'func:serve(path=arg1:str)'",
	  OPTION_CALLS(add_label_setter) },
	{ 0, "span", "EVENT",
	  "time each call of a function, or from a marker or tracepoint until --until, and label the samples in between",
	  OPTION_CALLS(add_span) },
	{ 0, "until", "EVENT",
	  "end the preceding --span or --set-label when its thread hits this marker, function or tracepoint, or with 'poll' when it next waits for events",
	  OPTION_CALLS(add_closer) },
	{ 0, "nest", NULL,
	  "let the preceding --span (or all, if none precedes) nest; by default, starting a span again replaces the open one",
	  OPTION_CALLS(set_nesting) },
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
	{ 'p', "pid", "PID,...",
	  "profile these running processes, and the children that they start from now on",
	  OPTION_CALLS(add_pids) },
	{ 't', "tid", "TID,...", "profile these running threads only", OPTION_CALLS(add_tids) },
	{ 0, "tree", "PID", "profile a running process and all its descendants, present and future",
	  OPTION_CALLS(add_trees) },
	{ 'a', "all-cpus", NULL, "profile the whole machine",
	  OPTION_SETS(struct live_settings, target.whole_machine) },
	{ 'C', "cpu", "CPUS", "sample only on these CPUs, such as 0,2-3", OPTION_CALLS(add_cpus) },
	{ 'G', "cgroup", "CGROUP",
	  "profile the processes of a cgroup, named by its path below /sys/fs/cgroup",
	  OPTION_SETS(struct live_settings, target.cgroup) },
	{ 0, "duration", "TIME", "stop profiling after this long, such as 10s or 1m30s",
	  OPTION_CALLS(set_duration) },
	{ 0 },
};

struct error *live_settings_check(const struct live_settings *s)
{
	const struct target *target = &s->target;

	vec_for(spec, &s->events)
		if (spec->use == USE_OPEN && !spec->reports_hits &&
		    (!spec_is_function(spec) || spec_is_line(spec)) &&
		    !has_use(s, spec->span, USE_CLOSE))
			return error_new(
				ERROR_USAGE,
				"--span '%s' is never closed; add --until EVENT, or use --set-label",
				spec->text);
	if (s->all_user && s->all_kernel)
		return error_new(
			ERROR_USAGE,
			"--all-user and --all-kernel leave nothing; keep one, or neither for both");
	if (s->per_cpu_timers && target->tids.count)
		return error_new(ERROR_USAGE,
				 "--per-cpu-timers selects whole processes; use -p in place of -t");
	vec_for(variable, &s->variables)
		if (variable->function && (s->no_managed_frames || s->unwind_later))
			return error_new(
				ERROR_USAGE,
				"the label '%s' is read from Python's frames; leave out %s",
				variable->key,
				s->unwind_later ? "--unwind later" : "--no-managed-frames");
	if (s->heap_mean && s->unwind_later)
		return error_new(
			ERROR_USAGE,
			"--heap unwinds each block's stack at once; leave out '--unwind later'");
	if (s->api && (s->heap_mean || s->unwind_later))
		return error_new(ERROR_USAGE,
				 "--api cannot go with --heap or '--unwind later'; leave one out");
	if (s->nests && !s->spans)
		return error_new(ERROR_USAGE, "--nest applies only to spans; add --span EVENT");
	vec_for(spec, &s->events)
		if (target_is_machine(target) && text_starts_with(spec->name, "mem:"))
			return error_new(
				ERROR_USAGE,
				"the watchpoint '%s' needs an address in one process, so it cannot cover a machine or cgroup; name a command, or use -p",
				spec->name);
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
	vec_release(&s->labels);
	variable_labels_release(&s->variables);
	target_release(&s->target);
}
