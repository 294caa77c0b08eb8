#include "lib/capture/hotplug.h"

#include "lib/base/io.h"
#include "lib/base/units.h"

void hotplug_init(struct hotplug *h, const struct target *target, const char *online)
{
	*h = (struct hotplug){ .target = target };
	parse_id_list(online, &h->covered);
}

void hotplug_release(struct hotplug *h)
{
	vec_release(&h->covered);
}

void hotplug_check(struct hotplug *h, const struct notifier *notifier)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(drop_vec) id_vec online = { 0 };

	if (!io_read_file(ONLINE_CPUS_PATH, &text) || !parse_id_list(buffer_text(&text), &online))
		return;
	/* CPU-wide events end when their CPU goes offline. Per-thread events survive that. */
	if (target_is_machine(h->target)) {
		size_t kept = 0;

		vec_for(cpu, &h->covered)
			if (id_vec_contains(&online, *cpu))
				h->covered.items[kept++] = *cpu;
		h->covered.count = kept;
	}
	vec_for(cpu, &online) {
		if (id_vec_contains(&h->covered, *cpu))
			continue;
		vec_push(&h->covered, *cpu);
		if (!h->target->cpus.count || id_vec_contains(&h->target->cpus, *cpu))
			notify(notifier,
			       "CPU %u came online while recording, and what runs on it is not sampled; record again to include it",
			       *cpu);
	}
}
