/* Turns the perf_event_attr structs of a perf.data file into a profile's events. */
#include "lib/event/counter.h"
#include "lib/file/perf/header.h"
#include "lib/file/tracepoints.h"

#include <inttypes.h>

static void take_names(struct perf_header *h)
{
	struct cursor c = cursor_of(buffer_bytes(&h->event_names));
	uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);

	for (size_t i = 0; i < count && i < h->evsels.count; i++) {
		cursor_take(&c, attr_size, 1);

		uint32_t id_count = cursor_u32(&c);
		struct bytes name = cursor_bytes(&c, cursor_u32(&c));
		const void *ids = cursor_take(&c, id_count, sizeof(uint64_t));

		if (!ids)
			return;

		struct perf_evsel *evsel =
			id_count ? map_get_pointer(&h->by_id, load_u64(ids)) : h->evsels.items[i];

		if (evsel && !evsel->name && strnlen(name.data, name.size))
			evsel->name = xstrndup(name.data, name.size);
	}
}

static const struct perf_tracepoint *tracepoint_of(const struct perf_header *h,
						   const struct perf_event_attr *attr)
{
	vec_for(tracepoint, &h->tracepoints)
		if (attr->type == PERF_TYPE_TRACEPOINT && tracepoint->id == attr->config)
			return tracepoint;
	return NULL;
}

static const struct counter *counter_of(const struct perf_event_attr *attr)
{
	/* On hybrid CPUs, the high 32 bits of config hold the PMU type. */
	return counter_by_config(attr->type, (uint32_t)attr->config);
}

static char *name_from_attr(const struct perf_event_attr *attr)
{
	const struct counter *counter = counter_of(attr);
	const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";

	if (counter)
		return xasprintf("%s%s%s%.*s", counter->name, *mode || attr->precise_ip ? ":" : "",
				 mode, (int)attr->precise_ip, "ppp");
	if (attr->type == PERF_TYPE_RAW)
		return xasprintf("r%" PRIx64, (uint64_t)attr->config);
	return xasprintf("type%u/config=0x%" PRIx64 "/", attr->type, (uint64_t)attr->config);
}

static bool is_bpf_output(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
}

static struct sampling sampling_of(const struct perf_event_attr *attr)
{
	struct sampling sampling = { .call_graph = CALL_GRAPH_NONE };

	/* BPF programs write samples when they choose; perf's --off-cpu claims 1 Hz for them. */
	if (!is_bpf_output(attr))
		*(attr->freq ? &sampling.frequency : &sampling.period) = attr->sample_period;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		sampling.call_graph = CALL_GRAPH_DWARF;
		sampling.stack_size = attr->sample_stack_user;
	} else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		sampling.call_graph = CALL_GRAPH_FP;
	}
	return sampling;
}

static void add_event(struct perf_header *h, struct perf_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	const struct perf_tracepoint *tracepoint = tracepoint_of(h, attr);
	const struct counter *counter = counter_of(attr);

	evsel->layout.event = h->profile->events.count;
	profile_add_event(h->profile,
			  (struct profile_event){
				  .name = evsel->name  ? MOVE(evsel->name)
					  : tracepoint ? xstrdup(tracepoint->name)
						       : name_from_attr(attr),
				  .unit_name = xstrdup(counter ? counter->unit_name : "events"),
				  .format = xstrdup(tracepoint ? tracepoint->format : ""),
				  .kind = attr->type == PERF_TYPE_TRACEPOINT ? PROFILE_TRACEPOINT
									     : PROFILE_COUNTER,
				  .sampling = sampling_of(attr),
				  .user_only = attr->exclude_kernel,
			  });
}

struct error *perf_header_list_events(struct perf_header *h)
{
	if (!h->evsels.count)
		return error_new(
			ERROR_CORRUPT,
			"it is a perf.data file that ends before its list of events; record again");
	take_names(h);
	for (size_t i = 0; i < h->evsels.count; i++) {
		struct perf_evsel *evsel = h->evsels.items[i];

		/*
		 * Detect --off-cpu by the event's type, because in a pipe its name may come later.
		 */
		h->has_off_cpu_totals |= is_bpf_output(&evsel->attr);
		if (evsel->attr.type == PERF_TYPE_SOFTWARE &&
		    evsel->attr.config == PERF_COUNT_SW_DUMMY)
			evsel->layout.role = ROLE_SIDEBAND;
		else
			add_event(h, evsel);
	}
	if (!h->profile->events.count)
		add_event(h, h->evsels.items[0]);
	tracepoints_make_safe(h->profile, 0);
	return NULL;
}
