#include "cmd/tui/query.h"

char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

void filter_list_add(filter_list *filters, const char *key, const char *operand, const char *shown)
{
	vec_push(filters,
		 (struct filter){ copy_or_null(key), copy_or_null(operand), xstrdup(shown) });
}

void filter_list_truncate(filter_list *filters, size_t count)
{
	while (filters->count > count) {
		struct filter *filter = &filters->items[--filters->count];

		free(filter->key);
		free(filter->operand);
		free(filter->shown);
	}
	if (!count)
		vec_release(filters);
}

void focus_release(struct focus *focus)
{
	free(MOVE(focus->function));
	free(MOVE(focus->module));
	free(MOVE(focus->source));
}

struct query query_copy(const struct query *query)
{
	struct query copy = *query;

	copy.focus = (struct focus){ copy_or_null(query->focus.function),
				     copy_or_null(query->focus.module),
				     copy_or_null(query->focus.source) };
	copy.keys = copy_or_null(query->keys);
	copy.filters = (filter_list){ 0 };
	vec_for(filter, &query->filters)
		filter_list_add(&copy.filters, filter->key, filter->operand, filter->shown);
	return copy;
}

void query_release(struct query *query)
{
	focus_release(&query->focus);
	filter_list_truncate(&query->filters, 0);
	free(MOVE(query->keys));
}
