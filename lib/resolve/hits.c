#include "lib/resolve/hits.h"

#include "lib/base/units.h"
#include "lib/symbol/demangle.h"

#include <inttypes.h>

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

static void replace_text(struct hits *hits, struct field *field, struct buffer *text)
{
	vec_push(&hits->texts, xstrdup(buffer_text(text)));
	field->kind = VALUE_TEXT;
	field->text = bytes_of(vec_last(&hits->texts));
}

static void demangle_field(struct hits *hits, struct field *field)
{
	SCOPED(drop_memory) char *mangled = xstrndup(field->text.data, field->text.size);
	SCOPED(buffer_release) struct buffer text = { 0 };

	(*mangled == '_' ? demangle : demangle_type)(&text, mangled);
	replace_text(hits, field, &text);
}

/* An address that is not in a named function stays a number. */
static void name_address(struct hits *hits, struct field *field, const struct space *space)
{
	const struct mapping *mapping = space_find(space, field->bits);
	struct object_function function;

	if (!mapping ||
	    !object_find_function(mapping->object, field->bits - mapping->bias, &function) ||
	    !function.name.size)
		return;

	SCOPED(drop_memory) char *name = xstrndup(function.name.data, function.name.size);
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint64_t offset = field->bits - mapping->bias - function.range.start;

	demangle(&text, name);
	if (offset)
		buffer_printf(&text, "+0x%" PRIx64, offset);
	replace_text(hits, field, &text);
}

const field_list *hits_decode(struct hits *hits, const struct fetch_plan *plan, struct bytes raw,
			      const struct space *space)
{
	hits->arguments.count = 0;
	string_vec_release(&hits->texts);
	fetch_plan_decode(plan, raw, &hits->arguments);
	for (size_t i = 0; i < hits->arguments.count; i++) {
		struct field *field = &hits->arguments.items[i];
		enum value_form form = plan->arguments.items[i].type.form;

		if (form == FORM_DEMANGLE && field->kind == VALUE_TEXT)
			demangle_field(hits, field);
		else if (form == FORM_SYMBOL && field->kind == VALUE_HEX)
			name_address(hits, field, space);
	}
	return &hits->arguments;
}
