#include "lib/capture/hotplug.h"

#include "lib/base/io.h"
#include "lib/base/units.h"

static void read_cpus(const char *path, id_vec *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (io_read_file(path, &text))
		parse_id_list(buffer_text(&text), out);
}

/*
 * A number that differs each time that the CPU is online, even if it was away only briefly: the
 * kernel then makes this folder anew.
 */
static uint64_t stint_of(uint32_t cpu)
{
	SCOPED(drop_memory) char *path = xasprintf("/sys/devices/system/cpu/cpu%u/topology", cpu);
	struct stat st;

	return stat(path, &st) ? 1 : st.st_ino;
}

void hotplug_init(struct hotplug *h, const struct target *target, struct descriptors *d)
{
	SCOPED(drop_vec) id_vec present = { 0 };

	*h = (struct hotplug){ .target = target, .descriptors = d };
	vec_for(cpu, &d->cpus)
		vec_push(&h->stints, stint_of(*cpu));
	read_cpus("/sys/devices/system/cpu/present", &present);
	vec_for(cpu, &present) {
		SCOPED(drop_memory)
		char *path = xasprintf("/sys/devices/system/cpu/cpu%u/online", *cpu);

		if (id_vec_contains(&d->cpus, *cpu) || io_read_number(path, 1))
			continue;
		vec_push(&d->cpus, *cpu);
		vec_push(&d->offline, *cpu);
		vec_push(&h->stints, 0);
	}
}

void hotplug_release(struct hotplug *h)
{
	vec_release(&h->stints);
}

bool hotplug_check(struct hotplug *h, const struct notifier *notifier)
{
	struct descriptors *d = h->descriptors;
	SCOPED(drop_vec) id_vec online = { 0 };
	bool has_revived = false;

	read_cpus(ONLINE_CPUS_PATH, &online);
	if (!online.count)
		return false;
	d->offline.count = 0;
	for (size_t i = 0; i < d->cpus.count; i++) {
		uint32_t cpu = d->cpus.items[i];
		uint64_t before = h->stints.items[i];

		h->stints.items[i] = id_vec_contains(&online, cpu) ? stint_of(cpu) : 0;
		if (!h->stints.items[i])
			vec_push(&d->offline, cpu);
		if (!h->stints.items[i] || h->stints.items[i] == before)
			continue;

		SCOPED(drop_error) struct error *err = descriptors_revive_cpu(d, h->target, i);

		if (err)
			notify(notifier,
			       "CPU %u came online while recording, and is not fully sampled: %s",
			       cpu, err->message);
		has_revived = true;
	}
	vec_for(cpu, &online)
		if (!id_vec_contains(&d->cpus, *cpu) && !h->target->cpus.count)
			notify(notifier,
			       "CPU %u was added while recording, and what runs on it is not sampled; record again to include it",
			       *cpu);
	return has_revived;
}
