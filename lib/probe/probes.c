#include "lib/probe/probes.h"

void probe_set_undefine(struct probe_set *set)
{
	if (set->costs.fd)
		close(set->costs.fd);
	set->costs.fd = 0;
	tracefs_release(&set->tracefs);
}

void probe_set_release(struct probe_set *set)
{
	vec_for(uprobe, &set->uprobes) {
		fetch_plan_release(&uprobe->plan);
		vec_release(&uprobe->program_sites);
	}
	vec_release(&set->uprobes);
	vec_for(site, &set->sites)
		free(site->function);
	vec_release(&set->sites);
	vec_for(site, &set->semaphores)
		free(site->file_name);
	vec_release(&set->semaphores);
	vec_for(biases, &set->watch_biases)
		map_release(biases);
	vec_release(&set->watch_biases);
	probe_set_undefine(set);
}
