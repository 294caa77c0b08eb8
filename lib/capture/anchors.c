#include "lib/capture/anchors.h"

#include "lib/event/kernel.h"

void anchors_add(struct anchors *anchors, uint32_t tid)
{
	struct perf_event_attr attr = perf_dummy_attr();

	anchors_remove(anchors, tid);
	attr.disabled = 1;

	int fd = perf_open(&attr, (int)tid, -1, -1, 0);

	if (fd >= 0)
		map_put(&anchors->fds, tid, fd + 1);
}

void anchors_remove(struct anchors *anchors, uint32_t tid)
{
	if (map_get(&anchors->fds, tid))
		close((int)map_get(&anchors->fds, tid) - 1);
	map_remove(&anchors->fds, tid);
}

void anchors_release(struct anchors *anchors)
{
	map_for(slot, &anchors->fds)
		close((int)slot->value - 1);
	map_release(&anchors->fds);
}
