#include "lib/probe/hits.h"

#include "lib/probe/rodata.h"
#include "lib/symbol/field_text.h"

void hits_release(struct hits *hits)
{
	vec_for(copy, &hits->stacks)
		buffer_release(copy);
	vec_release(&hits->stacks);
	vec_release(&hits->arguments);
	map_release(&hits->loops);
	string_vec_release(&hits->texts);
}

void hits_keep_stack(struct hits *hits, const struct record *record)
{
	struct buffer *copy = vec_at(&hits->stacks, record->cpu);
	size_t size = record_copy_size(record);

	copy->size = 0;
	record_copy(buffer_reserve(copy, size), record);
	copy->size = size;
}

const struct record *hits_take_stack(struct hits *hits, const struct record *hit)
{
	struct buffer *copy = vec_at(&hits->stacks, hit->cpu);
	const struct record *stack = (const struct record *)copy->data;

	if (!copy->size || stack->tid != hit->tid || stack->sample.ip != hit->sample.ip ||
	    stack->layout->event != hit->layout->event)
		return NULL;
	copy->size = 0;
	return stack;
}

void hits_drop_stacks(struct hits *hits)
{
	vec_for(copy, &hits->stacks)
		copy->size = 0;
}

static const field_list *make_readable(struct hits *hits, const struct fetch_plan *plan,
				       const struct address_space *space)
{
	string_vec_release(&hits->texts);
	for (size_t i = 0; i < hits->arguments.count; i++)
		label_make_readable(&hits->arguments.items[i], plan->arguments.items[i].type.form,
				    space, &hits->texts);
	return &hits->arguments;
}

const field_list *hits_decode(struct hits *hits, const struct fetch_plan *plan, struct bytes raw,
			      const struct address_space *space)
{
	hits->arguments.count = 0;
	fetch_plan_decode(plan, raw, &hits->arguments);
	rodata_fill_strings(plan, raw, space, hits->arguments.items);
	return make_readable(hits, plan, space);
}

const field_list *hits_decode_stored(struct hits *hits, const struct fetch_plan *plan, size_t count,
				     struct bytes message, const struct address_space *space)
{
	hits->arguments.count = 0;
	hit_labels_decode(plan, count, message, &hits->arguments);
	return make_readable(hits, plan, space);
}

bool hits_is_call(struct hits *hits, const struct record *record, const struct site_hit *at)
{
	uint64_t key = pair_key(record->tid, record->layout->event);
	bool is_call = at->site->function && !map_get(&hits->loops, key);

	if (at->exit == EXIT_LOOP)
		map_put(&hits->loops, key, 1);
	else if (hits->loops.count)
		map_remove(&hits->loops, key);
	return is_call;
}
