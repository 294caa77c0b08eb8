/* Defines uprobes in tracefs. The sites of one event share a uprobe if their fetch plans agree. */
#include "lib/probe/builder.h"

#include "lib/base/units.h"

static struct short_text probe_name(const struct probe_set *set, unsigned int number)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "m%u_%08x", number, set->tag);
	return name;
}

void probe_set_count_hits(const struct probe_set *set, const struct event_list *list,
			  uint64_t *hits)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(map_release) struct map by_probe = { 0 };

	tracefs_read_profile(&set->tracefs, &text);
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		char *name = strstr(line, " m"), *end = NULL;
		uint64_t number = name ? strtoul(name + 2, &end, 10) : 0;

		if (number && *end == '_' && strtoul(end + 1, &end, 16) == set->tag)
			map_put(&by_probe, number,
				MAX(map_get(&by_probe, number), 1) + strtoull(end, NULL, 10));
	}
	for (size_t i = 0; i < list->events.count; i++) {
		hits[i] = 0;
		/* The map holds each count + 1. */
		vec_for(kernel_event, &list->events.items[i].kernel_events)
			hits[i] += MAX(map_get(&by_probe, kernel_event->probe), 1) - 1;
	}
}

static struct error *define_site(struct probe_builder *b, unsigned int number,
				 struct probe_site site, const struct fetch_plan *plan)
{
	SCOPED(buffer_release) struct buffer fields = { 0 };
	fetch_plan_define(plan, &fields);
	site.fields = buffer_text(&fields);
	return tracefs_define(&b->set->tracefs, probe_name(b->set, number).text, &site);
}

/* Adds the kernel event for the uprobe that was defined last, which takes over the plan. */
static struct error *add_kernel_event(struct probe_builder *b, struct event *event,
				      struct fetch_plan *plan, bool has_prefixes_from_bpf)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct short_text name = probe_name(b->set, b->set->uprobes.count);

	TRY(tracefs_read_format(&b->set->tracefs, b->set->tracefs.group, name.text, &text));

	SCOPED(drop_trace_format)
	struct trace_format *format = trace_format_parse(buffer_text(&text));

	if (!format || !fetch_plan_locate(plan, format))
		return error_new(
			ERROR_FAILED,
			"the kernel describes the probe in a way that libtraceevent cannot read");

	if (has_prefixes_from_bpf)
		hit_locate_prefixes(plan);

	event_add_tracepoint(event, trace_format_id(format))->probe = b->set->uprobes.count;
	vec_last(&b->set->uprobes).plan = *plan;
	*plan = (struct fetch_plan){ 0 };
	return NULL;
}

bool probe_builder_has_bpf(struct probe_builder *b)
{
	return b->request->hit_program && b->set->uprobes.count + 1 < HIT_MAX_PROBES &&
	       hit_program_load(b->request->hit_program);
}

/* Fills in what BPF is to read at a site. Returns whether that includes string prefixes. */
static bool plan_hit_program(struct probe_builder *b, const struct event *event,
			     struct fetch_plan *plan, struct hit_site *out)
{
	if (event->thinning == THINNED_BY_BPF)
		out->rate = event_strata_rate(event);
	if (event->thinning == THINNED_BY_BPF && event->weight)
		hit_locate_argument(plan, event->weight - 1, &out->weight);
	if (event->stores_labels)
		hit_store_labels(plan, event->named_arguments, out);
	if (!hit_plan_has_strings(plan) || !probe_builder_has_bpf(b))
		return false;
	hit_take_over_prefixes(plan, out);
	/*
	 * With a filter, send an attachment at every hit, so that one from a dropped hit is never
	 * mistaken for the next hit's.
	 */
	out->always_sends = event->filter != NULL;
	return true;
}

struct error *probe_builder_add_site(struct probe_builder *b, struct event *event,
				     struct probe_site site, struct fetch_plan *plan)
{
	vec_for(argument, &plan->arguments)
		if (argument->type.form == FORM_FLOAT &&
		    filter_mentions(event->filter, argument->key))
			return error_new(
				ERROR_USAGE,
				"the kernel's filters cannot compare a float such as '%s'; record it as a named argument, and filter with 'prof report --where'",
				argument->key);
	if (event->weight && plan->arguments.items[event->weight - 1].type.form == FORM_FLOAT)
		return error_new(
			ERROR_USAGE,
			"a weight is an integer, and that argument is a float; choose another");

	struct hit_program_site program_site = { .file_offset = site.offset };
	bool has_prefixes = plan_hit_program(b, event, plan, &program_site.reads);
	struct kernel_event *shared = NULL;

	program_site.reads.makes_samples = event_makes_samples(event);
	vec_for(other, &event->kernel_events) {
		const struct uprobe *uprobe = probe_set_get(b->set, other->probe);

		if (!shared && fetch_plans_agree(&uprobe->plan, plan) &&
		    !hit_sites_clash(&uprobe->program_sites, &program_site))
			shared = other;
	}
	if (!shared)
		vec_add(&b->set->uprobes);
	TRY(define_site(b, shared ? shared->probe : b->set->uprobes.count, site, plan));
	if (!shared) {
		TRY(add_kernel_event(b, event, plan, has_prefixes));
		shared = &vec_last(&event->kernel_events);
	}
	if (event->has_own_program)
		return NULL;
	if (has_prefixes || event->stores_labels || event->thinning == THINNED_BY_BPF) {
		vec_push(&probe_set_get(b->set, shared->probe)->program_sites, program_site);
		shared->has_hit_program = true;
	}
	return NULL;
}

struct error *probe_builder_prepare(struct probe_builder *b, const struct event_spec *spec)
{
	if (spec->kernel_only)
		return error_new(ERROR_USAGE, "a %s is in user code; leave out ':k'",
				 spec_is_function(spec) ? "function probe" : "marker");
	if (spec->filter && spec->use == USE_SET_LABEL)
		return error_new(
			ERROR_USAGE,
			"with --filter, a label would outlast the hits that are left out; record them all, and report with --where");
	return tracefs_open(&b->set->tracefs);
}
