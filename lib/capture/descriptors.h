/* Private to lib/capture: the rings, and the descriptors that feed them. */
#pragma once

#include "lib/base/map.h"
#include "lib/capture/channel.h"
#include "lib/capture/target.h"

struct descriptor {
	int fd;
	uint32_t channel;
	uint32_t task; /* the thread that it was opened on; 0 for a whole CPU */
};

struct descriptors {
	channel_list channels;
	id_vec cpus;
	VEC(struct ring) rings; /* for each CPU, one of each class */
	VEC(struct descriptor) all;
	struct map by_id; /* position in `all` + 1 */
	VEC(int) watched; /* one for each sampled thread; it hangs up once all its heirs are gone */
	id_vec processes; /* that were running, and so need describing */
	bool may_overlap; /* a thread may have both inherited events and got its own */
};

/* `ring_size` is 0 to have it chosen. */
struct error *descriptors_map_rings(struct descriptors *d, size_t ring_size, size_t online_cpus);

/* Opens every channel on the target. All but the side band start disabled. */
struct error *descriptors_attach(struct descriptors *d, const struct target *target,
				 const struct notifier *notifier);

void descriptors_enable(const struct descriptors *d, bool on);
void descriptors_release(struct descriptors *d);

static inline const struct descriptor *descriptors_find(const struct descriptors *d, uint64_t id)
{
	uint64_t position = map_get(&d->by_id, id);

	return position ? &d->all.items[position - 1] : NULL;
}
