#include "lib/capture/hotplug.h"

#include "lib/base/io.h"
#include "lib/base/units.h"

/* A CPU's own events end when it goes offline. Those of a thread outlast that. */
static void forget_offline(struct hotplug *h, const id_vec *online)
{
	size_t kept = 0;

	vec_for(cpu, &h->covered)
		if (id_vec_contains(online, *cpu))
			h->covered.items[kept++] = *cpu;
	h->covered.count = kept;
}

void hotplug_check(struct hotplug *h, const struct notifier *notifier)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(drop_vec) id_vec online = { 0 };

	if (!io_read_file(ONLINE_CPUS_PATH, &text) || !parse_id_list(buffer_text(&text), &online))
		return;
	if (target_is_machine(h->target))
		forget_offline(h, &online);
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
