#include "lib/analysis/allocators/coverage.h"

#include "lib/base/text.h"

enum presence {
	ABSENT = 1,
	PRESENT,
};

enum {
	FEWEST_REPEATS = 4 /* fewer widen the error by less than the margin allows for */
};

static void warn_of_absence(const struct heap_sampler *sampler, const struct notifier *notifier)
{
	notify(notifier,
	       "some of the target's processes do not have the %s of '%s', so their allocations are missing",
	       sampler->name, path_base(sampler->path));
}

/*
 * Both allocators seed a thread's random numbers with the address of its state. A thread that gets
 * the memory of one that has ended repeats its numbers, and so does each forked child.
 */
static void check_repeats(const struct sampler_coverage *c, const struct heap_sampler *sampler,
			  const struct notifier *notifier)
{
	if (c->processes_ended + MIN(c->threads_started, c->threads_ended) >= FEWEST_REPEATS)
		notify(notifier,
		       "%s samples the same bytes again in each new thread or child, so the heap's figures for short-lived ones may be far off, whatever their margins%s",
		       sampler->name, sampler->is_malloc ? "; " PROBE_INSTEAD : "");
}

void sampler_coverage_note(struct sampler_coverage *c, const struct heap_sampler *sampler,
			   const struct record *record, const struct notifier *notifier)
{
	uint64_t known = map_get(&c->has_allocator, record->pid);
	bool is_process = record->pid == record->tid;

	if (record->kind == RECORD_MMAP && !record->mmap.in_kernel && known != PRESENT) {
		map_put(&c->has_allocator, record->pid,
			text_starts_with(record->mmap.path.data, sampler->path) ? PRESENT : ABSENT);
	} else if (record->kind == RECORD_COMM && record->comm.exec) {
		map_remove(&c->has_allocator, record->pid);
	} else if (record->kind == RECORD_FORK && !record->task.is_old) {
		known = map_get(&c->has_allocator, record->task.parent_pid);
		if (is_process && known)
			map_put(&c->has_allocator, record->pid, known);
		c->threads_started += !is_process && known == PRESENT;
	} else if (record->kind == RECORD_EXIT) {
		if (is_process && known == ABSENT)
			warn_of_absence(sampler, notifier);
		if (is_process)
			map_remove(&c->has_allocator, record->pid);
		c->processes_ended += is_process && known == PRESENT;
		c->threads_ended += !is_process && known == PRESENT;
		check_repeats(c, sampler, notifier);
	}
}

void sampler_coverage_finish(const struct sampler_coverage *c, const struct heap_sampler *sampler,
			     const struct notifier *notifier)
{
	map_for(slot, &c->has_allocator)
		if (slot->value == ABSENT)
			warn_of_absence(sampler, notifier);
}

void sampler_coverage_release(struct sampler_coverage *c)
{
	map_release(&c->has_allocator);
}
