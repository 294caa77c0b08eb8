#include "lib/query/history.h"

#include "lib/profile/copier.h"
#include "lib/query/prune.h"

enum {
	MIN_GROWTH = 512 << 10,
	BYTES_PER_ENTRY = 32, /* an estimate that includes the hash index */
};

static void interval_clear(struct history_interval *interval, uint64_t now_ns)
{
	aggregate_release(&interval->aggregate);
	aggregate_init(&interval->aggregate, true);
	interval->start_ns = interval->end_ns = now_ns;
}

static void interval_append(struct history_interval *interval, const struct history_interval *later)
{
	const struct aggregate *from = &later->aggregate;

	for (uint32_t bucket = 1; bucket < from->contexts.count; bucket++)
		aggregate_add(&interval->aggregate, aggregate_context(from, bucket),
			      from->weights.items[bucket]);
	interval->end_ns = later->end_ns;
}

static struct error *history_take(struct sample_sink *sink, const struct sample *sample)
{
	struct history *h = CONTAINER_OF(sink, struct history, sink);

	aggregate_add(&h->open.aggregate, &sample->context, (struct weight){ 1, sample->period });
	h->newest_ns = MAX(h->newest_ns, sample->time_ns);
	return NULL;
}

void history_init(struct history *h, struct tables *tables, uint64_t window_ns, uint64_t start_ns)
{
	*h = (struct history){ .sink = { history_take }, .tables = tables, .window_ns = window_ns };
	history_reset(h, start_ns);
}

static void drop_oldest(struct history *h)
{
	aggregate_release(&h->intervals.items[0].aggregate);
	memmove(h->intervals.items, h->intervals.items + 1,
		--h->intervals.count * sizeof(struct history_interval));
}

void history_reset(struct history *h, uint64_t now_ns)
{
	while (h->intervals.count)
		drop_oldest(h);
	interval_clear(&h->open, now_ns);
	interval_clear(&h->recent, now_ns);
	interval_clear(&h->total, now_ns);
	interval_clear(&h->frozen_recent, now_ns);
	interval_clear(&h->frozen_total, now_ns);
}

void history_release(struct history *h)
{
	while (h->intervals.count)
		drop_oldest(h);
	vec_release(&h->intervals);
	aggregate_release(&h->open.aggregate);
	aggregate_release(&h->recent.aggregate);
	aggregate_release(&h->total.aggregate);
	aggregate_release(&h->frozen_recent.aggregate);
	aggregate_release(&h->frozen_total.aggregate);
}

static bool is_mostly_past(const struct history *h, const struct history_interval *interval,
			   uint64_t now_ns)
{
	return now_ns - (interval->start_ns + interval->end_ns) / 2 > h->window_ns;
}

void history_advance(struct history *h, uint64_t now_ns)
{
	now_ns = h->open.end_ns = MAX(now_ns, h->open.start_ns);
	interval_append(&h->total, &h->open);
	vec_push(&h->intervals, h->open);
	h->open = (struct history_interval){ 0 };
	interval_clear(&h->open, now_ns);
	while (h->intervals.count > 1 && is_mostly_past(h, &h->intervals.items[0], now_ns))
		drop_oldest(h);
	interval_clear(&h->recent, h->intervals.items[0].start_ns);
	vec_for(interval, &h->intervals)
		interval_append(&h->recent, interval);
}

static void interval_drop_event(struct history_interval *interval, uint32_t event)
{
	SCOPED(aggregate_release) struct aggregate old = interval->aggregate;

	aggregate_init(&interval->aggregate, true);
	for (uint32_t bucket = 1; bucket < old.contexts.count; bucket++)
		if (aggregate_context(&old, bucket)->event != event)
			aggregate_add(&interval->aggregate, aggregate_context(&old, bucket),
				      old.weights.items[bucket]);
}

void history_drop_event(struct history *h, uint32_t event)
{
	/* Only the latest interval can have any. */
	if (h->intervals.count)
		interval_drop_event(&vec_last(&h->intervals), event);
	interval_drop_event(&h->total, event);
}

void history_freeze(struct history *h, bool frozen)
{
	if (h->frozen == frozen)
		return;
	h->frozen = frozen;
	interval_clear(&h->frozen_recent, h->recent.start_ns);
	interval_clear(&h->frozen_total, h->total.start_ns);
	if (!frozen)
		return;
	interval_append(&h->frozen_recent, &h->recent);
	interval_append(&h->frozen_total, &h->total);
}

const struct history_interval *history_shown(const struct history *h, bool since_start)
{
	if (h->frozen)
		return since_start ? &h->frozen_total : &h->frozen_recent;
	return since_start ? &h->total : &h->recent;
}

/* Estimates memory from entry counts, because allocated capacities grow in jumps. */
static size_t history_size(const struct history *h)
{
	const struct tables *t = h->tables;

	return t->strings.stored_bytes + t->sets.stored_bytes +
	       BYTES_PER_ENTRY * (t->stacks.count + t->frames.count + t->threads.count +
				  h->total.aggregate.contexts.count);
}

static void interval_copy_to_new_tables(struct history_interval *interval,
					struct table_copier *copier)
{
	SCOPED(aggregate_release) struct aggregate old = interval->aggregate;

	aggregate_init(&interval->aggregate, true);
	for (uint32_t bucket = 1; bucket < old.contexts.count; bucket++) {
		struct sample_context copy =
			copier_copy_context(copier, aggregate_context(&old, bucket));

		aggregate_add(&interval->aggregate, &copy, old.weights.items[bucket]);
	}
}

static void rebuild_tables(struct history *h)
{
	SCOPED(tables_release) struct tables old = *h->tables;
	SCOPED(copier_release) struct table_copier copier = copier_of(&old, h->tables);

	tables_init(h->tables);
	h->tables->generation = old.generation + 1;
	if (h->heap)
		live_heap_copy(h->heap, &copier);
	interval_copy_to_new_tables(&h->open, &copier);
	interval_copy_to_new_tables(&h->recent, &copier);
	interval_copy_to_new_tables(&h->total, &copier);
	interval_copy_to_new_tables(&h->frozen_recent, &copier);
	interval_copy_to_new_tables(&h->frozen_total, &copier);
	vec_for(interval, &h->intervals)
		interval_copy_to_new_tables(interval, &copier);
}

bool history_compact(struct history *h)
{
	if (history_size(h) < h->size_when_compacted + MAX(h->size_when_compacted / 4, MIN_GROWTH))
		return false;
	aggregate_prune(&h->total.aggregate, &h->recent.aggregate, h->tables,
			&default_prune_limits);
	rebuild_tables(h);
	h->size_when_compacted = history_size(h);
	return true;
}
