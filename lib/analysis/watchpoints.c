/*
 * A hardware watchpoint survives exec, after which its address no longer holds the watched
 * variable. This analysis drops the hits in processes that do not have the variable there.
 */
#include "lib/analysis/analyses.h"
#include "lib/arch/host.h"

struct watchpoint_analysis {
	struct analysis analysis;
	const struct probe_set *probes;
};

static bool has_variable(const struct pending_sample *p, const struct map *biases)
{
	const struct address_space *space = p->thread->process->space;
	const struct record *record = &p->record;
	const struct watched_file *file = &p->event->watch;

	/*
	 * During exec, the kernel zeroes the start of the new program's .bss while the user
	 * registers are still the old program's.
	 */
	if (record->sample.in_kernel && p->thread->in_exec && record->sample.regs.size &&
	    !space_find(space, sample_register(record, HOST_REG_PC)))
		return false;
	vec_for(mapping, &space->mappings)
		if (mapping->object->file && mapping->object->file->stat.st_ino == file->inode &&
		    (file->is_fixed || map_get(biases, mapping->bias)))
			return true;
	return false;
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	const struct probe_set *probes =
		CONTAINER_OF(analysis, struct watchpoint_analysis, analysis)->probes;

	p->is_consumed = p->event->watch.inode &&
			 !has_variable(p, &probes->watch_biases.items[p->sample.context.event]);
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	free(CONTAINER_OF(analysis, struct watchpoint_analysis, analysis));
}

struct analysis *watchpoint_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_sample = on_sample, .free = analysis_free };

	if (!event_list_find(context->events, EVENT_WATCHPOINT))
		return NULL;

	struct watchpoint_analysis *w = xmalloc(sizeof(*w));

	*w = (struct watchpoint_analysis){ { &ops }, context->probes };
	return &w->analysis;
}
