#include "lib/unwind/batch.h"

enum {
	DEEPEST_STACK = 4096
};

void batch_clear(struct batch *b)
{
	if (!b->walks.count)
		return;
	b->walks.count = 0;
	map_release(&b->by_stack);
	for (size_t i = 0; i < MAX_WORKERS; i++)
		b->workers[i].frames.count = 0;
}

void batch_add(struct batch *b, const struct address_space *space, const struct user_state *state)
{
	vec_push(&b->walks, (struct batch_walk){ .space = space,
						 .space_serial = space->serial,
						 .state = *state });
	map_put(&b->by_stack, (uintptr_t)state->stack.data, b->walks.count);
}

static bool walk_by_cached_rules(const struct rule_cache *cache, struct walk *walk,
				 frame_list *frames)
{
	const struct mapping *mapping = NULL;

	for (size_t depth = 0; depth < DEEPEST_STACK; depth++) {
		uint64_t addr = walk_address(walk), base;

		if (!mapping || addr < mapping->start || addr >= mapping->end)
			mapping = space_find(walk->space, addr);
		if (!mapping)
			return false;

		union rule rule = rule_cache_peek(cache, mapping->object, addr - mapping->bias,
						  walk->interrupted);

		vec_push(frames, (struct unwound_frame){ mapping, addr, 0 });
		if (rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP)
			return rule.kind == RULE_OUTERMOST;
		if (!walk_register(walk,
				   rule.kind == RULE_FROM_SP ? walk->arch->sp : walk->arch->fp,
				   &base) ||
		    !walk_return(walk, base + rule.offset, rule.pc_at, rule.fp_at))
			return false;
		vec_last(frames).cfa = base + rule.offset;
	}
	return false;
}

static void walk_one(void *batch, size_t item, size_t worker)
{
	struct batch *b = batch;
	struct batch_walk *job = &b->walks.items[item];
	frame_list *frames = &b->workers[worker].frames;
	struct walk walk = { .arch = arch_of(job->state.machine), .space = job->space };

	job->worker = worker;
	job->first = frames->count;
	if (!walk.arch || !walk_start(&walk, &job->state))
		return;
	for (size_t i = job->first - MIN(job->first, b->workers[worker].last_depth); i < job->first;
	     i++)
		walk_prefetch(&walk, frames->items[i].cfa);
	if (walk_by_cached_rules(b->cache, &walk, frames))
		b->workers[worker].last_depth = job->depth = frames->count - job->first;
	else
		frames->count = job->first;
}

void batch_run(struct batch *b, const struct rule_cache *cache, struct pool *pool)
{
	b->cache = cache;
	pool_run(pool, b->walks.count / STACKS_PER_WORKER, b->walks.count, walk_one, b);
}

const struct batch_walk *batch_find(const struct batch *b, const struct address_space *space,
				    const struct user_state *state)
{
	uint64_t position = map_get(&b->by_stack, (uintptr_t)state->stack.data);
	const struct batch_walk *walk = position ? &b->walks.items[position - 1] : NULL;

	return walk && walk->depth && walk->space_serial == space->serial &&
			       walk->state.stack.size == state->stack.size &&
			       walk->state.regs.data == state->regs.data &&
			       walk->state.machine == state->machine &&
			       walk->state.extra_memory.data == state->extra_memory.data
		       ? walk
		       : NULL;
}

void batch_release(struct batch *b)
{
	vec_release(&b->walks);
	map_release(&b->by_stack);
	for (size_t i = 0; i < MAX_WORKERS; i++)
		vec_release(&b->workers[i].frames);
}
