#include "lib/profile/fieldset.h"

#include "lib/base/text.h"

enum {
	MAX_ARGUMENTS = 128
};

static struct value value_of(struct tables *tables, const struct field *field, uint32_t key)
{
	struct value value = { .key = key, .kind = field->kind };

	if (field->kind == VALUE_TEXT) {
		value.bits = interner_add(&tables->strings, field->text);
		value.cut = field->cut;
	} else if (field->kind != VALUE_NULL) {
		value.bits = field->bits;
	}
	return value;
}

void fieldset_list(const struct tables *tables, uint32_t set, field_list *out)
{
	struct values values = tables_set(tables, set);

	for (const struct value *v = values.items; v < values.items + values.count; v++)
		vec_push(out,
			 (struct field){ tables_string(tables, v->key), v->kind, v->bits,
					 tables_string(tables, v->kind == VALUE_TEXT ? v->bits : 0),
					 v->cut });
}

uint32_t fieldset_add_arguments(struct tables *tables, const field_list *fields)
{
	struct value values[MAX_ARGUMENTS];
	size_t count = MIN(fields->count, MAX_ARGUMENTS);

	for (size_t i = 0; i < count; i++)
		values[i] = value_of(tables, &fields->items[i],
				     interner_add(&tables->strings, fields->items[i].key));
	return count ? tables_add_set(tables, values, count) : 0;
}

static uint32_t add_key(struct tables *tables, struct bytes key, bool *cut)
{
	char text[LONGEST_LABEL_KEY + sizeof("...")];

	if (key.size <= LONGEST_LABEL_KEY)
		return interner_add(&tables->strings, key);
	key = utf8_trim((struct bytes){ key.data, LONGEST_LABEL_KEY });
	snprintf(text, sizeof(text), "%.*s...", (int)key.size, (const char *)key.data);
	*cut = true;
	return tables_add_text(tables, text);
}

void fieldset_add_labels(struct tables *tables, const field_list *fields,
			 struct sample_context *context)
{
	struct value labels[MAX_LABELS];
	SCOPED(drop_vec) id_vec hidden = { 0 };
	size_t count = 0;
	bool cut = false;

	vec_for(field, fields) {
		uint32_t key = add_key(tables, field->key, &cut);
		size_t at = count;

		if (field->kind == VALUE_NULL)
			vec_push(&hidden, key);
		if (!key || id_vec_contains(&hidden, key) ||
		    values_find((struct values){ labels, count }, key))
			continue;
		cut |= field->cut || count == MAX_LABELS;
		if (count == MAX_LABELS)
			break;
		for (; at && strcmp(tables_text(tables, labels[at - 1].key),
				    tables_text(tables, key)) > 0;
		     at--)
			labels[at] = labels[at - 1];
		labels[at] = value_of(tables, field, key);
		/* Equal numbers must intern as one value, whether they were signed or unsigned. */
		if (labels[at].kind == VALUE_UNSIGNED && labels[at].bits <= INT64_MAX)
			labels[at].kind = VALUE_SIGNED;
		count++;
	}
	context->labels = count ? tables_add_set(tables, labels, count) : 0;
	if (cut && context->labels_state == LABELS_COMPLETE)
		context->labels_state = LABELS_CUT;
}
