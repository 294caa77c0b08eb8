#include "lib/query/whole_waits.h"

#include "lib/profile/waits.h"

struct error *wait_joiner_take(struct wait_joiner *j, const struct sample *sample)
{
	uint64_t task = sample_task(j->tables, sample);

	if (!map_get(&j->positions, task)) {
		vec_push(&j->waits, *sample);
		map_put(&j->positions, task, j->waits.count);
		return NULL;
	}

	struct sample *wait = vec_at(&j->waits, map_get(&j->positions, task) - 1);

	if (wait->time_ns + sample->period == sample->time_ns &&
	    wait->context.labels == sample->context.labels) {
		wait->time_ns = sample->time_ns;
		wait->period += sample->period;
		return NULL;
	}
	TRY(j->next->take(j->next, wait));
	*wait = *sample;
	return NULL;
}

struct error *wait_joiner_finish(struct wait_joiner *j)
{
	vec_for(wait, &j->waits)
		TRY(j->next->take(j->next, wait));
	wait_joiner_release(j);
	return NULL;
}

void wait_joiner_release(struct wait_joiner *j)
{
	map_release(&j->positions);
	vec_release(&j->waits);
}
