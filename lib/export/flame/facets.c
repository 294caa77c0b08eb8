#include "lib/export/flame/facets.h"

void facets_init(struct facets *f, struct flame_stacks *stacks, const key_list *asked)
{
	*f = (struct facets){ .stacks = stacks };
	table_init(&f->values, sizeof(struct facet_value));
	error_free(key_list_parse(&f->keys, "host,file,cgroup,comm,pid,tid"));
	vec_for(key, asked)
		if (key->kind == KEY_CPU || key->kind == KEY_TIME || key->kind == KEY_DURATION)
			error_free(key_list_parse(&f->keys, key->name));
}

void facets_release(struct facets *f)
{
	key_list_release(&f->keys);
	interner_release(&f->names);
	table_release(&f->values);
	interner_release(&f->sets);
	vec_release(&f->scratch);
	buffer_release(&f->text);
}

uint32_t facets_number(struct facets *f, const char *name)
{
	return interner_add(&f->names, bytes_of(name));
}

static void add_value(struct facets *f, uint32_t facet, const struct tables *tables,
		      const struct value *value)
{
	if (value->kind == VALUE_NULL)
		return;
	f->text.size = 0;
	value_format(&f->text, tables, value);

	struct facet_value item = { facet, flame_stacks_text(f->stacks, buffer_bytes(&f->text)) };

	vec_push(&f->scratch, table_add(&f->values, &item));
}

uint32_t facets_add_set(struct facets *f, struct tables *tables,
			const struct sample_context *context)
{
	struct values labels = tables_set(tables, context->labels);

	f->scratch.count = 0;
	vec_push(&f->scratch, context->labels_state == LABELS_UNREAD);
	vec_for(key, &f->keys) {
		struct value value = context_value(tables, key, context);

		add_value(f, facets_number(f, key->name), tables, &value);
	}
	for (const struct value *label = labels.items; label < labels.items + labels.count;
	     label++) {
		f->text.size = 0;
		buffer_add_text(&f->text, "label:");
		buffer_add_text(&f->text, tables_text(tables, label->key));
		add_value(f, facets_number(f, buffer_text(&f->text)), tables, label);
	}
	return interner_add(
		&f->sets, (struct bytes){ f->scratch.items, f->scratch.count * sizeof(uint32_t) });
}
