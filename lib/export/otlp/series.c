#include "lib/export/otlp/series.h"

#include "lib/base/units.h"
#include "lib/query/aggregate.h"

#define PERIOD_NS (600 * NS_PER_S)

/* The thread's name, and then the labels. */
typedef VEC(struct value) attribute_list;

static void forget_series(struct series_limiter *l)
{
	interner_release(&l->series);
	interner_release(&l->keys);
	interner_release(&l->values);
	vec_release(&l->value_count_by_key);
}

void series_limiter_release(struct series_limiter *l)
{
	forget_series(l);
	buffer_release(&l->text);
	free(MOVE(l->warning));
}

bool series_ignores_label(const struct tables *tables, const struct value *label)
{
	const char *key = tables_text(tables, label->key);

	return !strcmp(key, "trace_id") || !strcmp(key, "span_id");
}

static void add_attribute_text(struct buffer *out, const struct tables *tables,
			       const struct value *attribute)
{
	buffer_add_blob(out, tables_string(tables, attribute->key));
	value_format(out, tables, attribute);
	buffer_add_byte(out, 0);
}

static uint32_t *value_count(struct series_limiter *l, const struct tables *tables, uint32_t key)
{
	return vec_at(&l->value_count_by_key, interner_add(&l->keys, tables_string(tables, key)));
}

/* Whether the series is known, or could be added without there being more than `limit`. */
static bool admit(struct series_limiter *l, const struct tables *tables,
		  const struct sample_context *context, const attribute_list *attributes,
		  uint64_t limit)
{
	l->text.size = 0;
	buffer_add_varint(&l->text, context->event);
	buffer_add_varint(&l->text, context->labels_state);
	buffer_add_blob(&l->text,
			tables_string(tables, tables_thread(tables, context->thread)->host));
	vec_for(attribute, attributes)
		if (!series_ignores_label(tables, attribute))
			add_attribute_text(&l->text, tables, attribute);
	if (interner_find(&l->series, buffer_bytes(&l->text)))
		return true;
	if (interner_end(&l->series) > limit)
		return false;
	interner_add(&l->series, buffer_bytes(&l->text));
	vec_for(attribute, attributes) {
		uint32_t next = interner_end(&l->values);

		if (series_ignores_label(tables, attribute))
			continue;
		l->text.size = 0;
		add_attribute_text(&l->text, tables, attribute);
		if (interner_add(&l->values, buffer_bytes(&l->text)) == next)
			++*value_count(l, tables, attribute->key);
	}
	return true;
}

static void replace_value(struct tables *tables, struct value *attribute)
{
	*attribute = (struct value){ .key = attribute->key,
				     .kind = VALUE_TEXT,
				     .bits = tables_add_text(tables, OTHER_TEXT) };
}

/*
 * Sets to "(other)" the attribute with the most distinct values, and any other that has more than
 * max_series / 4.
 */
static void replace_diverse_values(struct series_limiter *l, struct tables *tables,
				   attribute_list *attributes)
{
	struct value *worst = attributes->items;

	vec_for(attribute, attributes) {
		uint32_t count = *value_count(l, tables, attribute->key);

		if (count > *value_count(l, tables, worst->key))
			worst = attribute;
		if (count > l->max_series / 4)
			replace_value(tables, attribute);
	}
	replace_value(tables, worst);
	l->warning =
		l->warning
			?: xasprintf(
				   "the OTLP attribute '%s' has too many values for the limit of %s series, so further ones became " OTHER_TEXT
				   "; raise --otlp-max-series if the server allows more",
				   tables_text(tables, worst->key),
				   format_count(l->max_series).text);
}

static void drop_labels(struct tables *tables, attribute_list *attributes)
{
	size_t kept = 1;

	replace_value(tables, attributes->items);
	for (size_t i = 1; i < attributes->count; i++)
		if (series_ignores_label(tables, &attributes->items[i]))
			attributes->items[kept++] = attributes->items[i];
	attributes->count = kept;
}

void series_limiter_apply(struct series_limiter *l, struct tables *tables, uint64_t time_ns,
			  struct sample_context *context)
{
	struct thread_name thread = *tables_thread(tables, context->thread);
	struct values labels = tables_set(tables, context->labels);
	SCOPED(drop_vec) attribute_list attributes = { 0 };

	if (!l->max_series)
		return;
	if (!l->period_start_ns || time_ns >= l->period_start_ns + PERIOD_NS) {
		forget_series(l);
		l->period_start_ns = time_ns;
	}
	vec_push(&attributes, (struct value){ .key = tables_add_text(tables, "thread.name"),
					      .kind = VALUE_TEXT,
					      .bits = thread.comm });
	for (size_t i = 0; i < labels.count; i++)
		vec_push(&attributes, labels.items[i]);
	/* The last quarter is kept for the series that have a replaced value. */
	if (admit(l, tables, context, &attributes, l->max_series - l->max_series / 4))
		return;
	context->labels_state = MAX(context->labels_state, LABELS_CUT);
	replace_diverse_values(l, tables, &attributes);
	if (!admit(l, tables, context, &attributes, l->max_series))
		drop_labels(tables, &attributes);
	thread.comm = attributes.items[0].bits;
	context->thread = table_add(&tables->threads, &thread);
	context->labels = tables_add_set(tables, attributes.items + 1, attributes.count - 1);
}
