/* The list of events, from which Enter picks the one that the other views show. */
#include "cmd/tui/answer.h"
#include "cmd/tui/view.h"

static void build_events(const struct build *b)
{
	const struct dataset *dataset = b->dataset;
	SCOPED(drop_vec) VEC(uint64_t) samples = { 0 };

	for (uint32_t bucket = 1; bucket < dataset->aggregate->contexts.count; bucket++)
		*vec_at(&samples, aggregate_context(dataset->aggregate, bucket)->event) +=
			dataset->aggregate->weights.items[bucket].samples;
	sheet_add_column(b->sheet, "Event", false);
	sheet_add_column(b->sheet, "Samples", false);
	for (uint32_t event = 0; event < dataset->profile->events.count; event++) {
		if (dataset_event_from(dataset, event) != event)
			continue;

		uint32_t entry = build_add_named(b, 0, dataset->profile->events.items[event].name,
						 (struct entry){ .event = event + 1 });

		sheet_add_cell(b->sheet, format_count(*vec_at(&samples, event)).text);
		b->sheet->first_choice = event == b->query->event ? entry : b->sheet->first_choice;
	}
}

const struct view events_view = {
	.title = "Events",
	.hints = "Enter:pick /:search",
	.build = build_events,
	.pane = &list_ops,
};
