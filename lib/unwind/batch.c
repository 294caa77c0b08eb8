#include "lib/unwind/batch.h"

enum {
	DEEPEST_IN_BATCH = 4096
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

/* Appends the current frame, and returns its rule if that is cached. */
static union rule add_frame(const struct rule_cache *cache, const struct walk *walk,
			    frame_list *frames)
{
	uint64_t addr = walk_address(walk);
	const struct mapping *mapping = space_find(walk->space, addr);

	vec_push(frames, (struct unwound_frame){ mapping, addr, 0 });
	return mapping ? rule_cache_peek(cache, mapping->object, addr - mapping->bias,
					 walk->interrupted)
		       : (union rule){ 0 };
}

static bool walk_by_cached_rules(const struct rule_cache *cache, struct stride *stride,
				 struct walk *walk, frame_list *frames)
{
	union rule leaf = add_frame(cache, walk, frames);
	uint64_t base;

	if ((leaf.kind != RULE_FROM_SP && leaf.kind != RULE_FROM_FP) ||
	    !walk_register(walk, leaf.kind == RULE_FROM_SP ? walk->arch->sp : walk->arch->fp,
			   &base))
		return false;
	stride_begin(stride, walk);
	if (!walk_return(walk, base + leaf.offset, leaf.pc_at, leaf.fp_at))
		return false;
	vec_last(frames).cfa = base + leaf.offset;
	stride_on(stride, cache, walk, frames, DEEPEST_IN_BATCH);
	return add_frame(cache, walk, frames).kind == RULE_OUTERMOST;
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
	if (walk_by_cached_rules(b->cache, &b->workers[worker].stride, &walk, frames))
		job->depth = frames->count - job->first;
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
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		vec_release(&b->workers[i].frames);
		stride_release(&b->workers[i].stride);
	}
}
