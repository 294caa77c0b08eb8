#include "lib/resolve/hits.h"

#include "lib/label/text.h"

void hits_release(struct hits *hits)
{
	vec_for(copy, &hits->stacks)
		buffer_release(copy);
	vec_release(&hits->stacks);
	vec_release(&hits->arguments);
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

const field_list *hits_decode(struct hits *hits, const struct fetch_plan *plan, struct bytes raw,
			      const struct space *space)
{
	hits->arguments.count = 0;
	string_vec_release(&hits->texts);
	fetch_plan_decode(plan, raw, &hits->arguments);
	for (size_t i = 0; i < hits->arguments.count; i++)
		label_make_readable(&hits->arguments.items[i], plan->arguments.items[i].type.form,
				    space, &hits->texts);
	return &hits->arguments;
}
