#include "lib/query/timeline.h"

enum {
	/* Samples share a cell if they are closer than this fraction of the time so far. */
	RESOLUTION = 2048
};

static struct error *timeline_take(struct sample_sink *sink, const struct sample *sample)
{
	struct timeline *t = CONTAINER_OF(sink, struct timeline, sink);
	uint32_t bucket =
		aggregate_add(t->aggregate, &sample->context, (struct weight){ 1, sample->period });
	bool is_interval =
		profile_event_is_interval(&t->profile->events.items[sample->context.event]);
	uint64_t end_ns = sample->time_ns,
		 start_ns = end_ns - (is_interval ? MIN(sample->period, end_ns) : 0);
	size_t *latest = vec_at(&t->latest, bucket);
	struct timeline_cell *cell = *latest ? &t->cells.items[*latest - 1] : NULL;

	if (cell && end_ns >= cell->end_ns && cell->samples < UINT32_MAX &&
	    end_ns - cell->start_ns <
		    (end_ns - MIN(end_ns, t->cells.items->start_ns)) / RESOLUTION) {
		cell->end_ns = end_ns;
		cell->period += sample->period;
		cell->samples++;
	} else {
		vec_push(&t->cells,
			 (struct timeline_cell){ start_ns, end_ns, sample->period, bucket, 1 });
		*latest = t->cells.count;
	}
	return NULL;
}

void timeline_init(struct timeline *t, struct aggregate *aggregate, const struct profile *profile)
{
	*t = (struct timeline){ .sink = { timeline_take },
				.aggregate = aggregate,
				.profile = profile };
}

void timeline_release(struct timeline *t)
{
	vec_release(&t->cells);
	vec_release(&t->latest);
}

void timeline_cut(const struct timeline *t, uint64_t from_ns, uint64_t to_ns, struct aggregate *out)
{
	aggregate_init(out, t->aggregate->keeps_cpu);
	vec_for(cell, &t->cells) {
		const struct sample_context *context =
			aggregate_context(t->aggregate, cell->bucket);
		const struct profile_event *event = &t->profile->events.items[context->event];
		struct weight weight = { cell->samples, cell->period };

		if (cell->end_ns < from_ns || cell->start_ns >= to_ns)
			continue;
		if (profile_event_is_interval(event) && event->kind != PROFILE_SPAN &&
		    cell->end_ns > cell->start_ns)
			weight.period = (uint64_t)((double)cell->period *
						   (double)(MIN(cell->end_ns, to_ns) -
							    MAX(cell->start_ns, from_ns)) /
						   (double)(cell->end_ns - cell->start_ns));
		aggregate_add(out, context, weight);
	}
}
