#include "lib/session/describe.h"

#include "lib/analysis/api/api.h"
#include "lib/base/units.h"

#include <sys/utsname.h>

static void describe_ids(struct buffer *out, const char *what, const id_vec *ids)
{
	if (ids->count)
		buffer_printf(out, "%s%s ", out->size ? ", " : "", what);
	for (size_t i = 0; i < ids->count; i++)
		buffer_printf(out, "%s%u", i ? "," : "", ids->items[i]);
}

static char *describe_target(const struct live_settings *settings)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	const struct target *target =
		settings->attaches_to_command ? &(struct target){ 0 } : &settings->target;

	if (target->cgroup)
		buffer_printf(&text, "cgroup %s", target->cgroup);
	else if (target_is_machine(target))
		buffer_add_text(&text, "the whole machine");
	describe_ids(&text, "process", &target->pids);
	describe_ids(&text, "process tree", &target->trees);
	describe_ids(&text, "thread", &target->tids);
	describe_ids(&text, "CPU", &target->cpus);
	for (char **word = settings->command; !target_is_named(target) && *word; word++)
		buffer_printf(&text, "%s%s", text.size ? " " : "", *word);
	return xstrdup(buffer_text(&text));
}

static bool has_event_named(const struct profile *profile, const char *name)
{
	vec_for(event, &profile->events)
		if (!strcmp(event->name, name))
			return true;
	return false;
}

static const enum profile_event_kind recorded_kinds[] = {
	[EVENT_COUNTER] = PROFILE_COUNTER,	 [EVENT_WATCHPOINT] = PROFILE_COUNTER,
	[EVENT_MARKER] = PROFILE_PROBE,		 [EVENT_FUNCTION] = PROFILE_PROBE,
	[EVENT_TRACEPOINT] = PROFILE_TRACEPOINT, [EVENT_OFF_CPU] = PROFILE_OFF_CPU,
};

static void describe_event(struct profile *profile, const struct event *event)
{
	SCOPED(buffer_release) struct buffer name = { 0 };
	bool is_span = event->use == USE_OPEN && !event->reports_hits;

	buffer_add_text(&name, event->name);
	while (has_event_named(profile, buffer_text(&name)))
		buffer_add_text(&name, ":span");
	profile_add_event(profile,
			  (struct profile_event){
				  .name = xstrdup(buffer_text(&name)),
				  .unit_name = xstrdup(is_span ? "ns" : event->unit_name),
				  .format = xstrdup(event->format ?: ""),
				  .kind = is_span ? PROFILE_SPAN : recorded_kinds[event->kind],
				  .sampling = event->sampling,
				  .user_only = event->user_only,
			  });
}

/* Adds the events that analyses make from other events' hits, and those that views derive. */
static void describe_analyses(struct profile *profile, const struct heap_plan *heap,
			      const struct event *off_cpu)
{
	static const struct {
		const char *name;
		enum profile_event_kind kind;
	} rows[] = {
		{ "heap-alloc", PROFILE_HEAP_ALLOC }, { "heap-live", PROFILE_HEAP_LIVE },
		{ "heap-free", PROFILE_HEAP_FREE },   { "heap-growth", PROFILE_HEAP_GROWTH },
		{ "wakeup", PROFILE_WAKEUP },	      { "lock-holder", PROFILE_LOCK_HOLDER },
		{ "lock-held", PROFILE_LOCK_HELD },
	};
	const struct sampling blocks = { .period = heap->mean, .call_graph = CALL_GRAPH_DWARF };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		bool is_heap = rows[i].kind >= PROFILE_HEAP_ALLOC;

		if (is_heap ? !heap->method || (i && !heap->sees_frees) : !off_cpu)
			continue;
		profile_add_event(
			profile,
			(struct profile_event){ .name = xstrdup(rows[i].name),
						.unit_name = xstrdup(is_heap ? "bytes" : "ns"),
						.format = xstrdup(""),
						.kind = rows[i].kind,
						.sampling = is_heap ? blocks : off_cpu->sampling });
	}
}

void describe_run(struct profile *profile, const struct live_settings *settings,
		  const struct event_list *events, const struct heap_plan *heap, bool has_wakers)
{
	struct utsname system = { 0 };

	uname(&system);
	profile->host = xstrdup(system.nodename);
	profile->kernel = xstrdup(system.release);
	profile->target = describe_target(settings);
	profile->start_ns = profile->end_ns = clock_now_ns();
	profile->start_wall_ns = clock_wall_ns();
	for (size_t i = 0; i < events->sampled; i++)
		describe_event(profile, &events->events.items[i]);
	if (settings->api)
		profile_add_event(
			profile,
			(struct profile_event){
				.name = xstrdup(API_PROBLEM_EVENT),
				.unit_name = xstrdup("hits"),
				.format = xstrdup(""),
				.kind = PROFILE_PROBE,
				.sampling = { .period = 1, .call_graph = CALL_GRAPH_DWARF } });
	describe_analyses(profile, heap,
			  has_wakers ? event_list_find(events, EVENT_OFF_CPU) : NULL);
}
