#include "cmd/tui/answer.h"

#include "cmd/print/rate.h"
#include "cmd/tui/browser.h"
#include "cmd/tui/view.h"
#include "lib/base/text.h"
#include "lib/profile/audit.h"
#include "lib/query/caveats.h"
#include "lib/query/latency.h"

#include <poll.h>

struct query_filter {
	condition_list conditions;
	struct symbolizer *symbolizer;
	struct frame_filter frames;
};

static bool query_filter_accepts(void *state, const struct sample_context *context)
{
	struct query_filter *matcher = state;

	return condition_list_holds(&matcher->conditions, matcher->symbolizer, context,
				    frame_filter_apply_to_context(&matcher->frames, context).stack);
}

static bool is_range(const struct filter *filter)
{
	return filter->key && !strcmp(filter->key, TIME_RANGE_KEY);
}

static void query_filter_add(struct query_filter *matcher, const struct filter *filter)
{
	SCOPED(key_release) struct key key = { 0 };
	/*
	 * Parsing cannot fail: the browser has validated typed conditions, and generated the rest.
	 */
	SCOPED(drop_error)
	struct error *err = filter->key ? key_parse(filter->key, &key)
					: condition_list_add(&matcher->conditions, filter->operand);

	if (!err && filter->key)
		condition_list_add_equal(&matcher->conditions, &key, filter->operand);
}

uint32_t dataset_event_from(const struct dataset *dataset, uint32_t event)
{
	size_t count = dataset->profile->events.count;

	for (size_t i = 0; i < count; i++)
		if (selection_rules_want_event(
			    &dataset->view->rules,
			    &dataset->profile->events.items[(event + i) % count]))
			return (event + i) % count;
	return 0;
}

uint64_t query_slice(const struct query *query, const struct dataset *dataset, struct slice *out)
{
	return query_slice_of_event(query, dataset, dataset_event_from(dataset, query->event), out);
}

uint64_t query_slice_of_event(const struct query *query, const struct dataset *dataset,
			      uint32_t event, struct slice *out)
{
	struct query_filter matcher = { .symbolizer = dataset->symbolizer,
					.frames = {
						.tables = dataset->symbolizer->tables,
						.choice = query->frames,
						.no_inlines = dataset->symbolizer->no_inlines,
						.own_frames = { .symbolizer = dataset->symbolizer,
								.profile = dataset->profile } } };
	uint64_t unfiltered = 0;

	vec_for(filter, &query->filters)
		if (!is_range(filter))
			query_filter_add(&matcher, filter);
	slice_init(out, dataset->aggregate, event,
		   query->filters.count ? query_filter_accepts : NULL, &matcher);
	condition_list_release(&matcher.conditions);
	if (!query->keeps_all_frames)
		frame_filter_apply_to_slice(&matcher.frames, out);
	frame_filter_release(&matcher.frames);
	if (!query->filters.count)
		return out->weight.samples;
	for (uint32_t bucket = 1; bucket < dataset->aggregate->contexts.count; bucket++)
		if (aggregate_context(dataset->aggregate, bucket)->event == event)
			unfiltered += dataset->aggregate->weights.items[bucket].samples;
	return unfiltered;
}

static char *escaped(const char *text)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	text_escape(&out, bytes_of(text ?: ""));
	return xstrdup(buffer_text(&out));
}

static char *describe_rules(const struct selection_rules *rules)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	vec_for(condition, &rules->conditions)
		buffer_printf(&text, "%s%s", text.size ? ", " : "", condition->text);
	if (rules->times.count)
		buffer_printf(&text, "%spart of the time", text.size ? ", " : "");
	return escaped(buffer_text(&text));
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_label_keys(string_vec *out, const struct tables *tables, const struct slice *slice)
{
	SCOPED(drop_vec) VEC(bool) sets_seen = { 0 }, keys_seen = { 0 };

	vec_for(bucket, &slice->buckets) {
		uint32_t set = aggregate_context(slice->aggregate, *bucket)->labels;

		if (!set || *vec_at(&sets_seen, set))
			continue;
		*vec_at(&sets_seen, set) = true;

		struct values labels = tables_set(tables, set);

		for (size_t i = 0; i < labels.count; i++) {
			bool *seen = vec_at(&keys_seen, labels.items[i].key);

			if (!*seen)
				vec_push(out, xasprintf("label:%s",
							tables_text(tables, labels.items[i].key)));
			*seen = true;
		}
	}
	vec_sort(out, compare_strings);
}

/* The first selected span event at or after `event`. If there is none, any selected event. */
static uint32_t span_event_from(const struct dataset *dataset, uint32_t event)
{
	for (size_t i = 0; i < dataset->profile->events.count; i++) {
		uint32_t next = dataset_event_from(dataset, event + i);

		if (dataset->profile->events.items[next].kind == PROFILE_SPAN)
			return next;
	}
	return dataset_event_from(dataset, event);
}

static void summarize(struct summary *s, const struct dataset *dataset, uint32_t number,
		      const struct slice *slice)
{
	const struct profile *profile = dataset->profile;
	const struct profile_event viewed = view_event(dataset->view, profile, number),
				   *event = &viewed;

	s->target = escaped(profile->target);
	s->event = escaped(event->name);
	s->where = describe_rules(&dataset->view->rules);
	s->has_managed_frames = tables_have_managed_frames(&profile->tables);
	s->event_number = number;
	vec_for(each, &profile->events)
		s->event_count += !profile_event_is_hidden(each) || profile_event_is_hidden(event);
	s->has_waits = event->kind == PROFILE_OFF_CPU;
	s->has_locks = profile_find_event(profile, PROFILE_LOCK_HOLDER);
	s->next_event = dataset_event_from(dataset, number + 1);
	s->frequency = event->sampling.frequency;
	s->is_span = event->kind == PROFILE_SPAN;
	s->counts_hits = event_counts_hits(event);
	s->has_stacks = slice->weight.samples > slice->by_stack_end[STACK_NOT_RECORDED];
	s->has_cpus = dataset->aggregate->keeps_cpu;
	s->has_spans = profile->events.items[span_event_from(dataset, 0)].kind == PROFILE_SPAN;
	s->samples = slice->weight.samples;
	s->whole_stacks = slice->by_stack_end[STACK_COMPLETE];
	s->lost = event->lost;
	s->slowdown = format_slowdown(&profile->overhead);
	s->coverage = event->coverage;
	s->duration_ns = dataset->end_ns - MIN(dataset->start_ns, dataset->end_ns);
	list_label_keys(&s->label_keys, &profile->tables, slice);
	(event->kind == PROFILE_SPAN ? caveats_of_spans : caveats_of_event)(
		&s->warnings, event, slice, selection_seen(dataset->selection, number));
	caveats_of_names(&s->warnings, event, dataset->symbolizer, slice);
	caveats_of_profile(&s->warnings, profile);
}

static bool has_too_many_frames(const struct dataset *dataset, const struct slice *slice)
{
	return dataset->max_frames &&
	       aggregate_count_frames(slice->aggregate, &slice->buckets, &dataset->profile->tables,
				      true) > dataset->max_frames;
}

static struct reply *answer(const struct query *asked, const struct dataset *dataset)
{
	struct reply *reply = xcalloc(1, sizeof(*reply));
	bool is_tally = asked->view == VIEW_TALLY;
	uint32_t event = (is_tally ? span_event_from : dataset_event_from)(dataset, asked->event);
	struct query settled = *asked, *query = &settled;
	SCOPED(slice_release) struct slice slice;

	settled.event = event;

	reply->serial = query->serial;
	reply->summary.unfiltered = query_slice(query, dataset, &slice);
	summarize(&reply->summary, dataset, event, &slice);
	if (!views[query->view]->build)
		return reply;
	reply->sheet = sheet_new();
	reply->sheet->whole = slice.weight;
	reply->sheet->duration_ns = reply->summary.duration_ns;
	reply->sheet->counts_hits = reply->summary.counts_hits;
	reply->sheet->counts_time = dataset->profile->events.items[event].unit == UNIT_NS;
	reply->sheet->counts_bytes = profile_event_is_heap(&dataset->profile->events.items[event]);
	reply->sheet->is_weighed = profile_event_is_weighed(&dataset->profile->events.items[event]);
	reply->sheet->exceeds_frame_limit =
		views[query->view]->expands_stacks && has_too_many_frames(dataset, &slice);
	if (!reply->sheet->exceeds_frame_limit &&
	    (slice.buckets.count || is_tally || query->view == VIEW_LOCKS ||
	     query->view == VIEW_TIMELINE || query->view == VIEW_EVENTS))
		views[query->view]->build(&(struct build){ reply->sheet, query, dataset->view,
							   dataset->symbolizer, &slice,
							   &reply->summary.label_keys, dataset });
	return reply;
}

struct reply *query_answer(const struct query *query, const struct dataset *dataset)
{
	SCOPED(aggregate_release) struct aggregate part = { 0 };
	const struct filter *range = NULL;
	struct dataset narrowed = *dataset;
	char *rest;

	if (dataset->symbolizer->no_inlines != query->no_inlines) {
		dataset->symbolizer->no_inlines = query->no_inlines;
		symbolizer_forget(dataset->symbolizer);
	}
	/* Each range lies within the one before. */
	vec_for(filter, &query->filters)
		range = is_range(filter) ? filter : range;
	if (!range)
		return answer(query, dataset);
	narrowed.start_ns = dataset->profile->start_ns + strtoull(range->operand, &rest, 10);
	narrowed.end_ns = dataset->profile->start_ns + strtoull(rest, NULL, 10);
	timeline_cut(dataset->timeline, narrowed.start_ns, narrowed.end_ns, &part);
	narrowed.aggregate = &part;

	struct reply *reply = answer(query, &narrowed);
	SCOPED(slice_release) struct slice all;

	slice_init(&all, dataset->aggregate, reply->summary.event_number, NULL, NULL);
	reply->summary.unfiltered = all.weight.samples;
	return reply;
}

static uint32_t first_event_with_samples(const struct dataset *dataset)
{
	uint32_t first = UINT32_MAX;

	for (uint32_t bucket = 1; bucket < dataset->aggregate->contexts.count; bucket++) {
		uint32_t event = aggregate_context(dataset->aggregate, bucket)->event;

		if (event < first && dataset_event_from(dataset, event) == event)
			first = event;
	}
	return first == UINT32_MAX ? 0 : first;
}

struct error *browse_dataset(const struct dataset *dataset)
{
	struct browser *browser;

	TRY(browser_open(&(struct browser_options){ .view = dataset->view,
						    .event = first_event_with_samples(dataset) },
			 &browser));

	struct link *link = browser_link(browser);

	for (bool is_done = false; !is_done;) {
		poll(&(struct pollfd){ link->commands_fd, POLLIN, 0 }, 1, -1);

		SCOPED(ui_commands_release)
		struct ui_commands commands = link_receive_commands(link);

		is_done = commands.quit;
		if (!is_done && commands.query.serial)
			link_send_updates(
				link, (struct ui_updates){
					      .reply = query_answer(&commands.query, dataset) });
	}
	browser_close(browser, NULL);
	return NULL;
}
