#include "cmd/tui/answer.h"

#include "cmd/print/rate.h"
#include "cmd/tui/browser.h"
#include "cmd/tui/view.h"
#include "lib/base/text.h"
#include "lib/profile/audit.h"
#include "lib/query/caveats.h"
#include "lib/query/latency.h"

#include <poll.h>

struct sieve {
	condition_list conditions;
	struct symbolizer *symbolizer;
};

static bool sieve_accepts(void *state, const struct sample_context *context)
{
	struct sieve *sieve = state;

	return condition_list_holds(&sieve->conditions, sieve->symbolizer, context);
}

static void sieve_add(struct sieve *sieve, const struct filter *filter)
{
	SCOPED(key_release) struct key key = { 0 };
	/* The browser has parsed what was typed, and the rest comes from our own sheets. */
	SCOPED(drop_error)
	struct error *err = filter->key ? key_parse(filter->key, &key)
					: condition_list_add(&sieve->conditions, filter->operand);

	if (!err && filter->key)
		condition_list_add_equal(&sieve->conditions, &key, filter->operand);
}

uint32_t stock_event_from(const struct stock *stock, uint32_t event)
{
	size_t count = stock->profile->events.count;

	for (size_t i = 0; i < count; i++)
		if (selection_rules_want_event(&stock->view->rules,
					       &stock->profile->events.items[(event + i) % count]))
			return (event + i) % count;
	return 0;
}

uint64_t query_slice(const struct query *query, const struct stock *stock, struct slice *out)
{
	struct sieve sieve = { .symbolizer = stock->symbolizer };
	uint32_t event = stock_event_from(stock, query->event);
	uint64_t unfiltered = 0;

	vec_for(filter, &query->filters)
		sieve_add(&sieve, filter);
	slice_init(out, stock->aggregate, event, query->filters.count ? sieve_accepts : NULL,
		   &sieve);
	condition_list_release(&sieve.conditions);
	if (!query->filters.count)
		return out->weight.samples;
	for (uint32_t bucket = 1; bucket < stock->aggregate->contexts.count; bucket++)
		if (aggregate_context(stock->aggregate, bucket)->event == event)
			unfiltered += stock->aggregate->weights.items[bucket].samples;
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

/* The first of the chosen span events from `event` on, or else that event. */
static uint32_t span_event_from(const struct stock *stock, uint32_t event)
{
	for (size_t i = 0; i < stock->profile->events.count; i++) {
		uint32_t next = stock_event_from(stock, event + i);

		if (stock->profile->events.items[next].kind == PROFILE_SPAN)
			return next;
	}
	return stock_event_from(stock, event);
}

static void summarize(struct summary *s, const struct stock *stock, uint32_t number,
		      const struct slice *slice)
{
	const struct profile *profile = stock->profile;
	const struct profile_event viewed = view_event(stock->view, profile, number),
				   *event = &viewed;

	s->target = escaped(profile->target);
	s->event = escaped(event->name);
	s->where = describe_rules(&stock->view->rules);
	s->event_number = number;
	s->event_count = profile->events.count;
	s->next_event = stock_event_from(stock, number + 1);
	s->frequency = event->sampling.frequency;
	s->is_span = event->kind == PROFILE_SPAN;
	s->counts_hits = event_counts_hits(event);
	s->has_stacks = slice->weight.samples > slice->by_stack_end[STACK_NOT_RECORDED];
	s->has_cpus = stock->aggregate->keeps_cpu;
	s->has_spans = profile->events.items[span_event_from(stock, 0)].kind == PROFILE_SPAN;
	s->samples = slice->weight.samples;
	s->whole_stacks = slice->by_stack_end[STACK_COMPLETE];
	s->lost = event->lost;
	s->slowdown = format_slowdown(&profile->overhead);
	s->coverage = event->coverage;
	s->duration_ns = stock->end_ns - MIN(stock->start_ns, stock->end_ns);
	list_label_keys(&s->label_keys, &profile->tables, slice);
	(event->kind == PROFILE_SPAN ? caveats_of_spans : caveats_of_event)(
		&s->warnings, event, slice, selection_seen(stock->selection, number));
	caveats_of_names(&s->warnings, event, stock->symbolizer, slice);
	caveats_of_profile(&s->warnings, profile);
}

static bool has_too_many_frames(const struct stock *stock, const struct slice *slice)
{
	return stock->most_frames &&
	       aggregate_count_frames(stock->aggregate, &slice->buckets, &stock->profile->tables,
				      true) > stock->most_frames;
}

struct reply *query_answer(const struct query *asked, const struct stock *stock)
{
	struct reply *reply = xcalloc(1, sizeof(*reply));
	bool is_tally = asked->view == VIEW_TALLY;
	uint32_t event = (is_tally ? span_event_from : stock_event_from)(stock, asked->event);
	struct query settled = *asked, *query = &settled;
	SCOPED(slice_release) struct slice slice;

	settled.event = event;

	reply->serial = query->serial;
	reply->summary.unfiltered = query_slice(query, stock, &slice);
	summarize(&reply->summary, stock, event, &slice);
	if (!views[query->view]->build)
		return reply;
	reply->sheet = sheet_new();
	reply->sheet->whole = slice.weight;
	reply->sheet->duration_ns = reply->summary.duration_ns;
	reply->sheet->counts_hits = reply->summary.counts_hits;
	reply->sheet->counts_time = stock->profile->events.items[event].unit == UNIT_NS;
	reply->sheet->is_weighed = profile_event_is_weighed(&stock->profile->events.items[event]);
	reply->sheet->is_refused =
		views[query->view]->spells_out_stacks && has_too_many_frames(stock, &slice);
	if (!reply->sheet->is_refused && (slice.buckets.count || is_tally))
		views[query->view]->build(&(struct build){ reply->sheet, query, stock->view,
							   stock->symbolizer, &slice,
							   &reply->summary.label_keys, stock });
	return reply;
}

struct error *browse_stock(const struct stock *stock)
{
	struct browser *browser;

	TRY(browser_open(&(struct browser_options){ .view = stock->view }, &browser));

	struct link *link = browser_link(browser);

	for (bool is_done = false; !is_done;) {
		poll(&(struct pollfd){ link->orders_fd, POLLIN, 0 }, 1, -1);

		SCOPED(orders_release) struct orders orders = link_take_orders(link);

		is_done = orders.quit;
		if (!is_done && orders.query.serial)
			link_tell(link,
				  (struct news){ .reply = query_answer(&orders.query, stock) });
	}
	browser_close(browser, NULL);
	return NULL;
}
