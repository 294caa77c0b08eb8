#include "lib/probe/build.h"

#include "lib/base/units.h"
#include "lib/symbol/debuginfo.h"

static struct error *add_probed(void *context, struct event_builder *events,
				const struct event_spec *spec)
{
	static struct error *(*const adders[EVENT_KINDS])(struct probe_builder *,
							  const struct event_spec *) = {
		[EVENT_WATCHPOINT] = add_watchpoint_event,
		[EVENT_TRACEPOINT] = add_tracepoint_events,
		[EVENT_MARKER] = add_marker_events,
		[EVENT_FUNCTION] = add_function_events,
	};
	struct probe_builder *b = context;

	b->events = events;
	return adders[spec_kind(spec)](b, spec);
}

static bool can_thin_with_bpf(void *builder)
{
	return probe_builder_has_bpf(builder);
}

/* A run that was killed leaves its uprobes in tracefs. Any later run as root removes them. */
static void remove_leftovers(struct tracefs *tracefs)
{
	SCOPED(drop_error) struct error *err = geteuid() ? NULL : tracefs_open(tracefs);

	if (tracefs->is_open)
		tracefs_remove_leftovers(tracefs);
}

struct error *probe_set_build(struct probe_set *set, struct event_list *list,
			      const struct event_request *given,
			      const struct probe_request *request)
{
	struct probe_builder b = { .set = set, .request = request, .markers = request->markers };
	struct event_request events = *given;

	set->tag = hash_u64(clock_now_ns() + getpid());
	b.debuginfo = debuginfo_new();
	images_init(&b.images, &b.markers);
	events.add_probed = add_probed;
	events.can_thin_with_bpf = can_thin_with_bpf;
	events.context = &b;

	struct error *err = event_list_build(list, &events);

	b.events = NULL;
	if (!err && set->uprobes.count)
		probe_builder_measure_costs(&b);
	vec_at(&set->watch_biases, list->events.count);
	debuginfo_free(b.debuginfo);
	map_release(&b.side_counters);
	images_release(&b.images);
	marker_search_release(&b.markers);
	if (!given->only_counts || set->tracefs.is_open)
		remove_leftovers(&set->tracefs);
	return err;
}
