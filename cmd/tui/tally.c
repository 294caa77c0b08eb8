/* The calls and times of every span event. */
#include "cmd/print/tally.h"
#include "cmd/tui/answer.h"
#include "cmd/tui/view.h"

/*
 * Adds the probe overhead for the event that the header names, and for any event its unclosed,
 * unopened and lost spans, if it has some.
 */
static void add_remarks(const struct build *b, uint32_t number)
{
	const struct profile_event *event = &b->dataset->profile->events.items[number];
	SCOPED(buffer_release) struct buffer counts = { 0 }, cost = { 0 };

	describe_span_cost(&cost,
			   span_cost_of(event, selection_seen(b->dataset->selection, number)));
	if (cost.size && number == b->query->event)
		vec_push(&b->sheet->remarks, xstrdup(buffer_text(&cost)));
	describe_spans(&counts, event);
	if (event->spans.unclosed || event->spans.unopened || event->lost)
		vec_push(&b->sheet->remarks,
			 xasprintf("%s so far: %s", event->name, buffer_text(&counts)));
}

static void add_event(struct build b, uint32_t event, const char *keys)
{
	SCOPED(slice_release) struct slice slice;
	SCOPED(rows_release) struct rows rows;
	SCOPED(latencies_release) struct latencies latencies;
	struct query query = *b.query;

	query.event = event;
	query_slice(&query, b.dataset, &slice);
	b.slice = &slice;
	rows_init(&rows, &b, keys, false);
	latencies_init(&latencies, &rows.grouping, &slice, NULL);
	for (size_t i = b.sheet->column_count; i < MIN(rows.keys.count, MAX_COLUMNS); i++)
		build_add_column(&b, &rows, i);
	vec_for(row, &rows.grouping.rows) {
		if (!row->self.samples || !build_shows(&b, row->self))
			continue;
		*vec_at(&b.sheet->tallies, b.sheet->entries.count) =
			(struct entry_tally){ latencies_of(&latencies, row), slice.weight.period };
		row->total = row->self;
		build_add_row(&b, &rows, row);
	}
	add_remarks(&b, event);
}

static void build_tally(const struct build *b)
{
	const struct profile *profile = b->dataset->profile;
	bool is_grouped = strcmp(b->query->keys, DEFAULT_KEYS) != 0 &&
			  strcmp(b->query->keys, TALLY_KEYS) != 0;
	SCOPED(drop_memory)
	char *keys = is_grouped ? xasprintf(TALLY_KEYS ",%s", b->query->keys) : xstrdup(TALLY_KEYS);

	b->sheet->figures = FIGURES_TALLY;
	sheet_add_column(b->sheet, "Span", false);
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (profile->events.items[event].kind == PROFILE_SPAN &&
		    dataset_event_from(b->dataset, event) == event)
			add_event(*b, event, keys);
	if (profile->events.items[b->query->event].kind != PROFILE_SPAN)
		vec_push(&b->sheet->remarks,
			 xstrdup("there are no spans; time a function with --span func:NAME"));
}

const struct view tally_view = {
	.title = "Tally",
	.hints = "Enter:filter /:search s:sort g:group",
	.is_sortable = true,
	.build = build_tally,
	.pane = &list_ops,
};
