#include "lib/file/perf/sorter.h"

/* This limit is reached only if a file has no PERF_RECORD_FINISHED_ROUND, or huge rounds. */
enum {
	MAX_BUSY_BLOCKS = (192 << 20) / RECORD_BLOCK_SIZE
};

static uint64_t sorting_time(const struct record *record)
{
	return record->time_ns == UINT64_MAX || !record->layout->sample_id_all ? 0
									       : record->time_ns;
}

/* Blocks go back to the reader batch by batch, so that it can fill them meanwhile. */
static struct error *deliver(struct perf_sorter *s, uint64_t until_ns)
{
	do {
		TRY(record_order_flush_batch(&s->order, until_ns, s->next));
		s->busy_blocks -= read_ahead_recycle(&s->ahead, MOVE(s->order.spent));
	} while (record_order_has_due(&s->order, until_ns));
	return NULL;
}

static struct error *take_block(struct read_ahead *ahead, struct record_block *block)
{
	struct perf_sorter *s = CONTAINER_OF(ahead, struct perf_sorter, ahead);
	uint64_t complete_ns = block->complete_ns;

	for (size_t at = 0; s->forced_ns && at < block->used;) {
		const struct record *record = record_block_next(block, &at);

		s->misplaced += sorting_time(record) && sorting_time(record) < s->forced_ns;
	}
	record_order_add(&s->order, block);
	s->busy_blocks++;
	TRY(deliver(s, complete_ns));
	while (s->busy_blocks >= MAX_BUSY_BLOCKS && s->order.heap.count) {
		s->forced_ns = s->order.heap.items[0].time_ns;
		TRY(deliver(s, s->forced_ns));
	}
	return NULL;
}

void perf_sorter_init(struct perf_sorter *s, struct record_sink *next,
		      struct record_preview *preview)
{
	*s = (struct perf_sorter){ .next = next,
				   .order = { .preview = preview, .time_of = sorting_time } };
	read_ahead_init(&s->ahead, take_block);
}

struct error *perf_sorter_flush(struct perf_sorter *s)
{
	struct record_block *block = MOVE(s->filling) ?: read_ahead_get_block(&s->ahead);

	block->complete_ns = s->complete_ns;
	return read_ahead_put(&s->ahead, block);
}

struct error *perf_sorter_add(struct perf_sorter *s, const struct record *record,
			      const struct perf_reader *reader)
{
	void *room;

	s->latest_ns = MAX(s->latest_ns, sorting_time(record));
	while (!s->filling || !(room = record_block_reserve(s->filling, record))) {
		if (s->filling)
			TRY(perf_sorter_flush(s));
		s->filling = read_ahead_get_block(&s->ahead);
	}
	record = record_copy_most(room, record, reader->stack_left);
	return reader->stack_left ? perf_reader_finish_stack(reader, record->sample.stack) : NULL;
}

void perf_sorter_end_round(struct perf_sorter *s)
{
	s->complete_ns = s->round_ns;
	s->round_ns = s->latest_ns;
}

struct error *perf_sorter_finish(struct perf_sorter *s)
{
	s->complete_ns = UINT64_MAX;
	return perf_sorter_flush(s);
}

void perf_sorter_release(struct perf_sorter *s)
{
	free(s->filling);
	record_order_release(&s->order);
	read_ahead_release(&s->ahead);
}
