#include "lib/probe/hit_program.h"
#include "lib/arch/host.h"

#include <stddef.h>

enum {
	/* String prefixes from BPF are appended at this offset, which no uprobe record reaches. */
	PREFIXES_AT = 4608
};

/* The expression is one that prof wrote for uprobe_events, such as "+8(-16(%bp))" or "\5". */
static bool parse_expression(const char *text, struct hit_location *out)
{
	int64_t outermost_first[HIT_MAX_DEREFS];
	char *end;

	while (*text == '+' || *text == '-') {
		if (out->derefs == HIT_MAX_DEREFS)
			return false;
		outermost_first[out->derefs++] = strtoll(text, &end, 10);
		text = end + 1;
	}
	for (uint32_t i = 0; i < out->derefs; i++)
		out->offsets[i] = outermost_first[out->derefs - 1 - i];

	SCOPED(drop_memory) char *name = xstrndup(text + 1, strcspn(text + 1, ")"));
	out->is_constant = *text == '\\';
	out->base = out->is_constant ? strtoll(name, NULL, 10) : host_pt_regs_offset(name);
	return out->is_constant || out->base >= 0;
}

void hit_locate_argument(const struct fetch_plan *plan, size_t position, struct hit_location *out)
{
	const struct fetch_argument *argument = &plan->arguments.items[position];
	const struct fetch_field *field =
		argument->value ? &plan->fields.items[argument->value - 1] : NULL;

	if (!field || argument->bit_size || !parse_expression(field->expression, out))
		return;
	out->size = argument->size;
	out->is_signed = argument->is_signed;
	out->shift = *field->type == 'b' ? 8 : 0;
}

static size_t count_strings(const struct fetch_plan *plan)
{
	size_t count = 0;

	vec_for(argument, &plan->arguments)
		count += !!argument->text;
	return count;
}

bool hit_plan_has_strings(const struct fetch_plan *plan)
{
	return count_strings(plan) && count_strings(plan) <= HIT_MAX_STRINGS;
}

void hit_take_over_prefixes(struct fetch_plan *plan, struct hit_site *site)
{
	struct hit_location *location = site->strings;

	vec_for(argument, &plan->arguments) {
		if (!argument->text)
			continue;

		/* The field stays, as a constant, since the plan refers to fields by position. */
		struct fetch_field *prefix = &plan->fields.items[argument->first_bytes - 1];
		free(prefix->expression);
		free(prefix->type);
		prefix->expression = xstrdup("\\0");
		prefix->type = xstrdup("u8");
		hit_locate_argument(plan, argument - plan->arguments.items, location++);
	}
}

void hit_locate_prefixes(struct fetch_plan *plan)
{
	size_t offset = PREFIXES_AT;

	vec_for(argument, &plan->arguments) {
		if (!argument->text)
			continue;
		plan->fields.items[argument->first_bytes - 1].offset = offset;
		offset += sizeof(((struct hit_message *)NULL)->prefixes[0]);
	}
}

void hit_append_prefixes(struct buffer *out, struct bytes record, struct bytes message)
{
	struct cursor c = cursor_of(message);

	out->size = 0;
	memset(buffer_reserve(out, PREFIXES_AT), 0, PREFIXES_AT);
	buffer_add(out, record.data, MIN(record.size, PREFIXES_AT));
	out->size = PREFIXES_AT;
	cursor_take(&c, offsetof(struct hit_message, prefixes), 1);
	buffer_add(out, c.pos, c.left);
}

void hit_store_labels(const struct fetch_plan *plan, size_t count, struct hit_site *site)
{
	site->labelling = HIT_RECORDS_LABELS;
	if (count > HIT_MAX_LABELS)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct fetch_argument *argument = &plan->arguments.items[i];

		if (argument->length || argument->bit_size || argument->type.form == FORM_CHARS)
			return;
		hit_locate_argument(plan, i, &site->labels[i]);
		site->text_labels |= !!argument->text << i;
	}
	site->label_count = count;
	site->labelling = HIT_STORES_LABELS;
}

void hit_labels_decode(const struct fetch_plan *plan, size_t count, struct bytes message,
		       field_list *out)
{
	struct cursor values = cursor_of(message), text = values;

	cursor_take(&values, offsetof(struct hit_labels, values), 1);
	cursor_take(&text, offsetof(struct hit_labels, text), 1);
	for (size_t i = 0; i < count; i++) {
		const struct fetch_argument *argument = &plan->arguments.items[i];
		struct field *label = vec_add(out);
		uint64_t value = cursor_u64(&values);

		*label = (struct field){ .key = bytes_of(argument->key),
					 .kind = VALUE_NULL,
					 .bits = FIELD_NULL_POINTER };
		if (!argument->text)
			field_set_number(label, argument->type, value);
		else if (value)
			field_set_text(label, bytes_of(cursor_string(&text)), false);
	}
}

bool hit_sites_clash(const hit_program_sites *sites, const struct hit_program_site *site)
{
	vec_for(other, sites)
		if (hit_site_key(0, other->file_offset) == hit_site_key(0, site->file_offset) &&
		    !bytes_equal((struct bytes){ &other->reads, sizeof(other->reads) },
				 (struct bytes){ &site->reads, sizeof(site->reads) }))
			return true;
	return false;
}
