#include "lib/capture/rates.h"

#include "lib/base/units.h"

/* The longest time between a new thread's inheriting its events and its PERF_RECORD_FORK. */
#define FORK_NS (4 * NS_PER_MS)

void rate_changer_init(struct rate_changer *c, struct descriptors *descriptors,
		       const struct target *target)
{
	*c = (struct rate_changer){ .descriptors = descriptors, .target = target };
	if (!target_is_named(c->target))
		map_put(&c->threads, c->target->launched, 1);
	vec_for(tid, &c->descriptors->threads)
		map_put(&c->threads, *tid, 1);
}

void rate_changer_release(struct rate_changer *c)
{
	map_release(&c->threads);
	vec_release(&c->changed);
}

void rate_changer_note(struct rate_changer *c, const struct record *record)
{
	if (record->kind == RECORD_EXIT)
		map_remove(&c->threads, record->tid);
	if (record->kind != RECORD_FORK || record->layout->role != ROLE_SIDEBAND ||
	    id_vec_contains(&c->target->tids, record->task.parent_tid))
		return;

	uint64_t parent_ns = map_get(&c->threads, record->task.parent_tid);
	bool has_inherited = parent_ns + FORK_NS < record->time_ns;

	if (!parent_ns)
		return;
	if (!has_inherited)
		vec_for(number, &c->changed)
			descriptors_reopen(c->descriptors, c->target, *number, record->tid);
	map_put(&c->threads, record->tid, has_inherited ? 1 : clock_now_ns());
}

void rate_changer_apply(struct rate_changer *c, uint32_t number, uint64_t period_or_frequency)
{
	struct descriptors *d = c->descriptors;

	descriptors_close_channel(d, number);
	d->channels.items[number].attr.sample_period = period_or_frequency;
	if (descriptors_is_per_cpu(d, c->target, number)) {
		descriptors_reopen(d, c->target, number, 0);
		return;
	}
	if (!id_vec_contains(&c->changed, number))
		vec_push(&c->changed, number);
	d->may_overlap = true;
	map_for(slot, &c->threads) {
		descriptors_reopen(d, c->target, number, slot->key);
		slot->value = clock_now_ns();
	}
}
