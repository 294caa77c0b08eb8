#include "cmd/tui/view.h"

#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum {
	/* A branch with less than 1/PRUNE_RATIO of its tree's cost is left out. */
	PRUNE_RATIO = 20000,
	DEEPEST_BRANCH = 2000,
};

const struct view *const views[VIEW_COUNT] = {
	[VIEW_FUNCTIONS] = &functions_view, [VIEW_CALLERS] = &callers_view,
	[VIEW_CALLEES] = &callees_view,	    [VIEW_SOURCE] = &source_view,
	[VIEW_FLAME] = &flame_view,	    [VIEW_LABELS] = &labels_view,
	[VIEW_THREADS] = &threads_view,	    [VIEW_MODULES] = &modules_view,
	[VIEW_TALLY] = &tally_view,	    [VIEW_MESSAGES] = &messages_view,
	[VIEW_HELP] = &help_view,	    [VIEW_LOCKS] = &locks_view,
	[VIEW_TIMELINE] = &timeline_view,   [VIEW_EVENTS] = &events_view,
};

void rows_init(struct rows *rows, const struct build *b, const char *keys, bool is_one_key)
{
	rows->keys = (key_list){ 0 };
	if (is_one_key)
		vec_push(&rows->keys, (struct key){ KEY_LABEL, xstrdup(keys) });
	else
		error_free(key_list_parse(&rows->keys, keys));
	grouping_init(&rows->grouping, &rows->keys, b->symbolizer, b->slice,
		      !b->settings->self_only || views[b->query->view]->needs_function);
	grouping_sort(&rows->grouping, ORDER_BY_SELF);
	rows->inlining = (inlining){ 0 };
	inlining_find(&rows->inlining, b->symbolizer);
}

void rows_release(struct rows *rows)
{
	grouping_release(&rows->grouping);
	key_list_release(&rows->keys);
	vec_release(&rows->inlining);
}

bool build_shows(const struct build *b, struct weight weight)
{
	return !b->settings->has_limit ||
	       percent_of(weight.period, b->slice->weight.period) >= b->settings->limit;
}

uint32_t build_add_named(const struct build *b, uint32_t parent, const char *text,
			 struct entry entry)
{
	SCOPED(buffer_release) struct buffer cell = { 0 };
	uint32_t number = sheet_add(b->sheet, parent, text, entry);

	text_escape(&cell, bytes_of(text));
	sheet_add_cell(b->sheet, buffer_text(&cell));
	return number;
}

/* The rows (none) and (unread) both lack the label, so a filter needs labels_state as well. */
static void add_state_term(const struct build *b, bool is_unread)
{
	const char *condition = is_unread ? "labels_state=unread" : "labels_state!=unread";

	if (b->slice->by_labels_state[LABELS_UNREAD])
		sheet_add_term(b->sheet, NULL, condition, condition);
}

void build_add_term(const struct build *b, const struct rows *rows, const struct row *row,
		    size_t key_index)
{
	const struct key *key = &rows->keys.items[key_index];
	struct value value = grouping_value(&rows->grouping, row, key_index);
	SCOPED(buffer_release) struct buffer operand = { 0 }, shown = { 0 };

	if ((key->kind == KEY_PID || key->kind == KEY_TID) && value.kind == VALUE_TEXT)
		value = (struct value){ .kind = VALUE_SIGNED, .bits = OTHER_ID };
	if (key->kind == KEY_LABEL && value.kind == VALUE_NULL)
		add_state_term(b, value.bits);
	value_format(&operand, b->symbolizer->tables, &value);
	buffer_add_text(&shown, value.kind == VALUE_NULL ? "!" : "");
	text_escape(&shown, bytes_of(key->name));
	if (value.kind != VALUE_NULL) {
		buffer_add_byte(&shown, '=');
		format_cell(&shown, &rows->grouping, row, key_index);
	}
	sheet_add_term(b->sheet, key->name, value.kind == VALUE_NULL ? NULL : buffer_text(&operand),
		       buffer_text(&shown));
}

uint32_t build_add_value(const struct build *b, uint32_t parent, const struct rows *rows,
			 const struct row *row, size_t key_index)
{
	SCOPED(buffer_release) struct buffer cell = { 0 };

	format_cell(&cell, &rows->grouping, row, key_index);

	uint32_t number = sheet_add(b->sheet, parent, buffer_text(&cell),
				    (struct entry){ .self = row->self, .total = row->total });

	sheet_add_cell(b->sheet, buffer_text(&cell));
	build_add_term(b, rows, row, key_index);
	return number;
}

static struct weight own_weight(const struct calltree *tree, uint32_t node)
{
	const struct tree_node *nodes = tree->nodes.items;
	struct weight own = nodes[node].weight;

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
		own.samples -= nodes[child].weight.samples;
		own.period -= nodes[child].weight.period;
	}
	return own;
}

struct tree_builder {
	const struct build *build;
	const struct calltree *tree;
	uint64_t least;
	struct map entry_by_name;
};

/* The same name occurs all over a tree, and a long one is slow to escape, so its cell is reused. */
static uint32_t add_function(struct tree_builder *br, uint32_t parent, uint32_t name,
			     struct entry entry)
{
	const struct build *b = br->build;
	const char *text = tables_text(b->symbolizer->tables, name);
	uint32_t number = map_get(&br->entry_by_name, name);

	if (number)
		return sheet_add_same_name(b->sheet, parent, number, entry);
	if (strcmp(text, calltree_cut_name) != 0 && strcmp(text, calltree_dropped_name) != 0)
		entry.function = sheet_keep(b->sheet, text);
	number = build_add_named(b, parent, text, entry);
	map_put(&br->entry_by_name, name, number);
	return number;
}

static void add_branches(struct tree_builder *br, uint32_t node, uint32_t parent, int depth)
{
	const struct tree_node *nodes = br->tree->nodes.items;

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
		struct entry entry = { .self = own_weight(br->tree, child),
				       .total = nodes[child].weight,
				       .kind = nodes[child].kind,
				       .is_inlined = nodes[child].is_inlined };

		if (entry.total.period < br->least || !build_shows(br->build, entry.total))
			break;
		if (depth == DEEPEST_BRANCH) {
			build_add_named(br->build, parent, "[deeper]", entry);
			break;
		}
		add_branches(br, child, add_function(br, parent, nodes[child].name, entry),
			     depth + 1);
	}
}

void build_add_branches(const struct build *b, const struct calltree *tree, uint32_t node,
			uint32_t parent)
{
	struct tree_builder builder = {
		b, tree, tree->nodes.items[node].weight.period / PRUNE_RATIO, { 0 }
	};

	b->sheet->entries.items[parent].self = own_weight(tree, node);
	add_branches(&builder, node, parent, 0);
	map_release(&builder.entry_by_name);
}
