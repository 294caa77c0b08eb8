#include "cmd/print/summary.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/period.h"

void event_counts_init(event_counts *counts, const struct selection *selection,
		       const struct aggregate *aggregate)
{
	const struct profile *profile = selection->profile;
	SCOPED(drop_vec) VEC(struct weight) weights = { 0 };

	for (uint32_t bucket = 1; bucket < aggregate->weights.count; bucket++)
		weight_add(vec_at(&weights, aggregate_context(aggregate, bucket)->event),
			   aggregate->weights.items[bucket]);
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (selection_rules_want_event(selection->rules, &profile->events.items[event]))
			vec_push(counts, (struct event_count){ event, *vec_at(&weights, event) });
}

static int compare_counts(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;

	return COMPARE(b->weight.samples, a->weight.samples) ?: COMPARE(a->event, b->event);
}

void print_event_summary(FILE *out, const struct profile *profile, event_counts *counts)
{
	size_t empty = 0;

	vec_sort(counts, compare_counts);
	fprintf(out, "\n%12s  Event\n", "Samples");
	vec_for(count, counts) {
		const struct profile_event *event = &profile->events.items[count->event];
		SCOPED(drop_memory) char *period = format_period(event, count->weight.period);
		SCOPED(buffer_release) struct buffer line = { 0 };

		text_escape(&line, bytes_of(event->name));
		if (count->weight.period != count->weight.samples)
			buffer_printf(&line, " (%s%s)", period,
				      period_is_estimate(event) ? ", estimated" : "");
		if (event->lost)
			buffer_printf(&line, ", %s lost", format_count(event->lost).text);
		if (count->weight.samples || event->lost)
			fprintf(out, "%12s  %s\n", format_count(count->weight.samples).text,
				buffer_text(&line));
		else
			empty++;
	}
	if (empty)
		fprintf(out,
			"# %zu event%s without samples %s left out; --only-event NAME shows one event.\n",
			empty, plural(empty), empty == 1 ? "is" : "are");
	fputc('\n', out);
}
