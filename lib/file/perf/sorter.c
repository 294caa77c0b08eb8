#include "lib/file/perf/sorter.h"

/* This limit is reached only if a file has no PERF_RECORD_FINISHED_ROUND, or huge rounds. */
enum {
	MAX_BUSY_BLOCKS = (192 << 20) / RECORD_BLOCK_SIZE
};

static void hand_over(struct perf_sorter *s)
{
	if (s->filling)
		record_order_add(&s->order, MOVE(s->filling));
}

static struct error *deliver(struct perf_sorter *s, uint64_t until_ns)
{
	hand_over(s);
	TRY(record_order_flush(&s->order, until_ns, s->next));
	for (struct record_block *block; (block = s->order.spent); s->busy_blocks--) {
		s->order.spent = block->next;
		block->next = s->spare;
		s->spare = block;
	}
	return NULL;
}

static struct error *start_block(struct perf_sorter *s)
{
	hand_over(s);
	while (s->busy_blocks >= MAX_BUSY_BLOCKS && s->order.heap.count) {
		s->forced_ns = s->order.heap.items[0].time_ns;
		TRY(deliver(s, s->forced_ns));
	}
	s->filling = s->spare ?: record_block_new();
	s->spare = MOVE(s->filling->next);
	s->busy_blocks++;
	return NULL;
}

struct error *perf_sorter_add(struct perf_sorter *s, const struct record *record)
{
	if (!record->time_ns || record->time_ns == UINT64_MAX || !record->layout->sample_id_all)
		return s->next->take(s->next, record);
	s->latest_ns = MAX(s->latest_ns, record->time_ns);
	s->misplaced += record->time_ns < s->forced_ns;
	while (!s->filling || !record_block_add(s->filling, record))
		TRY(start_block(s));
	return NULL;
}

struct error *perf_sorter_end_round(struct perf_sorter *s)
{
	uint64_t until_ns = s->round_ns;

	s->round_ns = s->latest_ns;
	return deliver(s, until_ns);
}

struct error *perf_sorter_finish(struct perf_sorter *s)
{
	return deliver(s, UINT64_MAX);
}

void perf_sorter_release(struct perf_sorter *s)
{
	free(s->filling);
	record_blocks_free(s->spare);
	record_order_release(&s->order);
}
