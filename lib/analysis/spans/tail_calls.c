#include "lib/analysis/spans/tail_calls.h"

#include "lib/base/units.h"

#define BURST_NS (10 * NS_PER_MS)

enum {
	ALLOWED_PERCENT = 2
};

static uint64_t site_key(uint64_t inode, uint64_t elf_addr, uint32_t group)
{
	return hash_u64(hash_u64(inode) + group) ^ elf_addr;
}

void tail_calls_init(struct tail_calls *calls, const code_sites *sites)
{
	*calls = (struct tail_calls){ 0 };
	vec_for(site, sites)
		if (site->is_after_call)
			map_put(&calls->return_sites,
				site_key(site->inode, site->elf_addr, site->callee_group), true);
}

void tail_calls_release(struct tail_calls *calls)
{
	vec_release(&calls->by_group);
	map_release(&calls->return_sites);
}

/* The timed function may itself have been called through a pointer, or from a file loaded later. */
static bool returns_to_probe(const struct tail_calls *calls, const struct address_space *space,
			     const struct site_hit *at)
{
	const struct mapping *caller = space_find(space, at->return_addr);

	return caller && caller->object->file &&
	       map_get(&calls->return_sites,
		       site_key(caller->object->file->stat.st_ino, at->return_addr - caller->bias,
				at->site->callee_group));
}

bool tail_calls_charge(struct tail_calls *calls, const struct spans *spans,
		       const struct span_hit *hit)
{
	struct callee_budget *budget = vec_at(&calls->by_group, hit->event->callee_group);
	uint64_t now_ns = hit->record->time_ns;

	if (budget->is_spent || spans_has_call(spans, hit))
		return false;

	uint64_t paid_ns = (now_ns - MIN(now_ns, budget->last_hit_ns)) / 100 * ALLOWED_PERCENT;
	budget->wasted_ns += hit->cost_ns - MIN(budget->wasted_ns, paid_ns);
	budget->last_hit_ns = now_ns;
	budget->event = hit->event;
	budget->is_spent = budget->wasted_ns > BURST_NS;
	return budget->is_spent;
}

void tail_calls_adjust(const struct tail_calls *calls, const struct spans *spans,
		       const struct address_space *space, struct span_hit *hit)
{
	if (hit->at.exit == EXIT_POINTER && !returns_to_probe(calls, space, &hit->at))
		hit->at.exit = EXIT_UNFOLLOWED;
	if ((hit->at.exit != EXIT_TAIL_CALL && hit->at.exit != EXIT_POINTER) ||
	    hit->at.site->callee_group >= calls->by_group.count)
		return;

	const struct event *callee = calls->by_group.items[hit->at.site->callee_group].event;
	if (callee && spans_is_removed(spans, callee))
		hit->at.exit = EXIT_UNFOLLOWED;
}
