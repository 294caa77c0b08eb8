#include "lib/query/section.h"

#include "lib/base/units.h"
#include "lib/query/caveats.h"
#include "lib/query/function_choice.h"

enum {
	DEFAULT_ROWS = 30,
	DEFAULT_ROWS_PER_INTERVAL = 5,
	DEFAULT_ROWS_WITH_TREES = 10
};

#define DEFAULT_BRANCH_PERCENT 0.5
#define NEARLY_ALL_PERCENT 90

/* Rows are in time order. Each interval shows its largest ones, which are moved to the front. */
static size_t choose_by_interval(struct section *s, const struct section_request *request)
{
	const struct view_settings *view = request->view;
	struct row *rows = s->grouping.rows.items;
	size_t shown = 0, in_interval = 0;
	uint64_t interval = 0;

	for (size_t i = 0; i < s->grouping.rows.count; i++) {
		struct row row = rows[i];
		uint64_t own = grouping_value(&s->grouping, &row, 0).bits;

		in_interval = own == interval ? in_interval + 1 : 0;
		interval = own;
		if (view->has_limit
			    ? percent_of(view->by_total ? row.total.period : row.self.period,
					 s->whole) < view->limit
			    : request->for_people && in_interval >= DEFAULT_ROWS_PER_INTERVAL)
			continue;
		rows[i] = rows[shown];
		rows[shown++] = row;
	}
	return MIN(shown, request->max_rows ?: SIZE_MAX);
}

static size_t count_shown(const struct section *s, const struct section_request *request)
{
	const struct view_settings *view = request->view;
	const struct row *rows = s->grouping.rows.items;
	size_t count = s->grouping.rows.count, shown = 0;

	if (view->has_limit) {
		while (shown < count && percent_of(view->by_total ? rows[shown].total.period
								  : rows[shown].self.period,
						   s->whole) >= view->limit)
			shown++;
		return shown;
	}
	if (!request->for_people)
		return count;
	return MIN(count, request->max_rows ?: s->trees ? DEFAULT_ROWS_WITH_TREES : DEFAULT_ROWS);
}

/* Moves the function's rows to the front, and shows only those. Returns their total period. */
static uint64_t show_only_function(struct section *s, const char *function)
{
	const key_list *keys = s->grouping.keys;
	struct weight total = { 0 };

	s->shown = 0;
	vec_for(key, keys) {
		for (size_t i = 0; key->kind == KEY_SYM && i < s->grouping.rows.count; i++) {
			struct row *rows = s->grouping.rows.items, row = rows[i];
			uint32_t name = grouping_value(&s->grouping, &row, key - keys->items).bits;

			if (!function_is_named(tables_text(s->tables, name), function))
				continue;
			rows[i] = rows[s->shown];
			rows[s->shown++] = row;
			weight_add(&total, row.total);
		}
	}
	s->is_of_one_function = true;
	return total.period;
}

static void build_trees(struct section *s, const struct view_settings *view)
{
	struct calltree_request request = { .rows = s->grouping.rows.items };
	double percent = view->has_tree_limit ? view->tree_limit
			 : view->has_limit    ? view->limit
					      : DEFAULT_BRANCH_PERCENT;

	uint64_t whole =
		view->tree_function ? show_only_function(s, view->tree_function) : s->whole;

	request.least_period = s->least_branch = (uint64_t)((double)whole * percent / 100);
	/* Most rows are lighter than the least branch that is shown, and so need no tree. */
	for (size_t i = 0; i < s->shown; i++)
		if (request.rows[i].total.period >= s->least_branch)
			request.row_count = i + 1;
	if (s->trees & TREES_CALLEES) {
		request.direction = TREE_CALLEES;
		calltree_init(&s->callees, &s->grouping, &s->slice, &request);
	}
	if (s->trees & TREES_CALLERS) {
		request.direction = TREE_CALLERS;
		request.self_only = view->self_only;
		calltree_init(&s->callers, &s->grouping, &s->slice, &request);
	}
}

/*
 * Nearly all hits of a probe or tracepoint are usually in the one function that contains it, which
 * is not informative. In that case the default report shows caller trees.
 */
static void focus_on_callers(struct section *s, const struct view_settings *view)
{
	const struct row *rows = s->grouping.rows.items;
	size_t count = 0;

	if (!s->is_overview ||
	    (s->event->kind != PROFILE_PROBE && s->event->kind != PROFILE_TRACEPOINT) ||
	    view->by_total || view->has_limit || !s->shown ||
	    percent_of(rows[0].self.period, s->slice.weight.period) < NEARLY_ALL_PERCENT ||
	    s->event->sampling.call_graph == CALL_GRAPH_NONE)
		return;
	while (count < MIN(s->shown, DEFAULT_ROWS_WITH_TREES) && rows[count].self.samples)
		count++;
	s->shown = count;
	s->trees = TREES_CALLERS;
}

static void find_growth(struct section *s, const struct section_request *request)
{
	const struct profile_event *growth =
		profile_find_event(request->profile, PROFILE_HEAP_GROWTH);
	SCOPED(slice_release) struct slice slice = { 0 };

	if (s->event->kind != PROFILE_HEAP_LIVE || !growth ||
	    !(request->view->rules.also_passes >> PROFILE_HEAP_GROWTH & 1))
		return;
	slice_init(&slice, request->aggregate, growth - request->profile->events.items, NULL, NULL);
	growth_of_rows(&s->grouping, &slice, &s->growth);
}

void section_init(struct section *s, const struct section_request *request)
{
	const struct view_settings *view = request->view;
	const key_list *keys = view->keys.count ? &view->keys : &s->default_keys;

	*s = (struct section){
		.event = &s->viewed,
		.viewed = view_event(view, request->profile, request->event),
		.tables = &request->profile->tables,
		.seen = request->seen,
		.trees = view_trees(view),
	};
	error_free(key_list_parse(&s->default_keys, "dso,sym"));
	s->has_totals = key_list_has_frame_key(keys) && !view->self_only &&
			(!profile_event_is_heap(s->event) || !request->for_people ||
			 view->by_total || s->trees);
	slice_init(&s->slice, request->aggregate, request->event, request->accept,
		   request->symbolizer->tables);
	s->whole = view->has_absolute_shares ? request->seen_period : s->slice.weight.period;
	grouping_init(&s->grouping, keys, request->symbolizer, &s->slice, s->has_totals);
	grouping_sort(&s->grouping, view->by_total ? ORDER_BY_TOTAL : ORDER_BY_SELF);
	s->shown = keys->items[0].kind == KEY_TIME ? choose_by_interval(s, request)
						   : count_shown(s, request);
	s->is_overview = request->for_people && !view->keys.count && !s->trees;
	focus_on_callers(s, view);
	build_trees(s, view);
	find_growth(s, request);
	inlining_find(&s->inlining, request->symbolizer);
	s->has_full_names = view->full_names;
}

void section_release(struct section *s)
{
	calltree_release(&s->callers);
	calltree_release(&s->callees);
	grouping_release(&s->grouping);
	slice_release(&s->slice);
	vec_release(&s->growth);
	vec_release(&s->inlining);
	key_list_release(&s->default_keys);
}

void section_caveats(const struct section *s, string_vec *out)
{
	caveats_of_event(out, s->event, &s->slice, s->seen);
	if (key_list_has(s->grouping.keys, KEY_SYM) || s->trees)
		caveats_of_names(out, s->event, s->grouping.symbolizer, &s->slice);
}

uint32_t section_next_branch(const struct section *s, const struct calltree *tree, uint32_t node,
			     uint32_t after)
{
	const struct tree_node *nodes = tree->nodes.items;
	uint32_t next = after ? nodes[after].next_sibling : nodes[node].first_child;

	return next && nodes[next].weight.period >= s->least_branch ? next : 0;
}
