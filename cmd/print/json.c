#include "cmd/print/print.h"

/* Each tree level nests an object and an array, and jq cannot parse much deeper JSON. */
enum {
	DEEPEST_TREE = 80
};

static void json_branches(struct json *json, const struct section *s, const struct calltree *tree,
			  const char *key, uint32_t parent, int depth)
{
	json_open(json_key(json, key), '[');
	for (uint32_t node = 0; parent && depth < DEEPEST_TREE &&
				(node = section_next_branch(s, tree, parent, node));) {
		const struct tree_node *n = &tree->nodes.items[node];

		json_open(json, '{');
		json_bytes(json_key(json, "function"), tables_string(s->tables, n->name));
		json_uint(json_key(json, "samples"), n->weight.samples);
		json_uint(json_key(json, "period"), n->weight.period);
		json_branches(json, s, tree, key, node, depth + 1);
		if (depth + 1 == DEEPEST_TREE && section_next_branch(s, tree, node, 0))
			json_bool(json_key(json, "cut"), true);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_row_keys(struct json *json, const struct section *s, const struct row *row)
{
	const key_list *keys = s->grouping.keys;
	bool is_unread = false;

	json_open(json_key(json, "keys"), '{');
	for (size_t i = 0; i < keys->count; i++) {
		struct value value = grouping_value(&s->grouping, row, i);

		is_unread |= value.kind == VALUE_NULL && value.bits;
		json_value(json_key(json, keys->items[i].name), s->tables, &value);
	}
	json_close(json, '}');
	if (is_unread)
		json_bool(json_key(json, "labels_unread"), true);
}

void json_row_weights(struct json *json, const struct row *row)
{
	json_uint(json_key(json, "samples"), row->self.samples);
	json_uint(json_key(json, "self"), row->self.period);
	json_uint(json_key(json, "total"), row->total.period);
}

static void json_heap_row(struct json *json, const struct section *s, const struct row *row)
{
	json_uint(json_key(json, "margin"), heap_margin(s->event, row->self.samples));
	if (!s->growth.count)
		return;
	json_string(json_key(json, "trend"), growth_verdict(&s->growth.items[row->id], s->event));
	json_open(json_key(json, "growth"), '[');
	for (int i = 0; i < GROWTH_POINTS; i++)
		json_uint(json, s->growth.items[row->id].bytes[i]);
	json_close(json, ']');
}

static void json_row(struct json *json, const struct section *s, const struct row *row)
{
	json_open(json, '{');
	json_row_keys(json, s, row);
	json_row_weights(json, row);
	vec_for(key, s->grouping.keys) {
		uint32_t holder =
			key->kind == KEY_SYM
				? inlining_of(&s->inlining,
					      grouping_value(&s->grouping, row,
							     key - s->grouping.keys->items)
						      .bits)
					  .holder
				: 0;

		if (holder)
			json_bytes(json_key(json, "inlined_into"),
				   tables_string(s->tables, holder));
	}
	if (profile_event_is_heap(s->event))
		json_heap_row(json, s, row);
	if (s->trees & TREES_CALLERS)
		json_branches(json, s, &s->callers, "callers", calltree_root(&s->callers, row), 0);
	if (s->trees & TREES_CALLEES)
		json_branches(json, s, &s->callees, "callees", calltree_root(&s->callees, row), 0);
	json_close(json, '}');
}

void json_section_totals(struct json *json, const struct section *s)
{
	json_string(json_key(json, "name"), s->event->name);
	json_string(json_key(json, "unit"), s->event->unit_name);
	json_uint(json_key(json, "samples"), s->slice.weight.samples);
	json_uint(json_key(json, "period"), s->slice.weight.period);
	json_bool(json_key(json, "estimated"), period_is_estimate(s->event));
	json_uint(json_key(json, "lost"), s->event->lost);
	json_uint(json_key(json, "skipped"), s->event->skipped);
	json_key(json, "unsampled");
	if (s->event->coverage.cpu_ns)
		json_uint(json, s->event->coverage.unsampled_ns);
	else
		json_null(json);
	json_uint(json_key(json, "complete_stacks"), s->slice.by_stack_end[STACK_COMPLETE]);
	json_uint(json_key(json, "unread_labels"), s->slice.by_labels_state[LABELS_UNREAD]);
}

void json_section(struct json *json, const struct section *s, FILE *out)
{
	json_open(json, '{');
	json_section_totals(json, s);
	json_open(json_key(json, "rows"), '[');
	for (size_t i = 0; i < s->shown; i++) {
		json_row(json, s, &s->grouping.rows.items[i]);
		json_flush(json, out);
	}
	json_close(json, ']');
	json_close(json, '}');
}

void json_end_with_warnings(struct json *json, const string_vec *warnings, FILE *out)
{
	json_open(json_key(json, "warnings"), '[');
	vec_for(warning, warnings)
		json_string(json, *warning);
	json_close(json, ']');
	json_close(json, '}');
	json_end_line(json, out);
}
