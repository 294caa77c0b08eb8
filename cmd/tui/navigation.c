#include "cmd/tui/navigation.h"

#include <inttypes.h>

static void set_sheet(struct nav_level *level, struct sheet *sheet)
{
	struct sheet *old = level->pane.sheet;

	level->pane.sheet = sheet;
	views[level->view]->pane->arrange(&level->pane, old);
	sheet_free(old);
}

void nav_compose(struct browser *b)
{
	struct nav_level *level = current_level(b);

	if (!views[level->view]->compose)
		return;

	struct sheet *sheet = sheet_new();

	views[level->view]->compose(
		&(struct compose){ sheet, &b->summary, &b->output, b->options.is_live });
	set_sheet(level, sheet);
}

static void ask(struct browser *b)
{
	const struct nav_level *level = current_level(b);
	bool is_current =
		!b->options.is_live && level->pane.sheet && level->revision == b->revision;

	filter_list_truncate(&b->query.filters, level->filter_count);
	b->postponed.count = 0;
	b->query.serial++;
	/*
	 * A recording does not change, so an existing sheet can be reused. A query for VIEW_HELP
	 * builds no sheet, and only refreshes the header.
	 */
	b->query.view = is_current ? VIEW_HELP : level->view;
	b->query.focus = level->focus;
	b->asked_ns = clock_now_ns();
	link_send_commands(&b->link, (struct ui_commands){ .query = query_copy(&b->query) });
	nav_compose(b);
}

static void push(struct browser *b, enum view_kind view, struct focus focus)
{
	const struct pane *below = b->levels.count ? &current_level(b)->pane : &(struct pane){ 0 };
	bool by_total = views[view]->needs_function || b->options.view->by_total;

	vec_push(&b->levels, (struct nav_level){
				     .view = view,
				     .focus = focus,
				     .filter_count = b->query.filters.count,
				     .pane = { .height = below->height,
					       .is_sorted = views[view]->is_sortable,
					       .order = by_total ? ORDER_BY_TOTAL : ORDER_BY_SELF },
			     });
	ask(b);
}

static void pop(struct browser *b)
{
	focus_release(&current_level(b)->focus);
	free(current_level(b)->keys);
	pane_release(&current_level(b)->pane);
	b->levels.count--;
}

void nav_start(struct browser *b)
{
	push(b, VIEW_FUNCTIONS, (struct focus){ 0 });
	if (b->options.opens_tally)
		nav_open(b, VIEW_TALLY);
}

void nav_release(struct browser *b)
{
	while (b->levels.count)
		pop(b);
	vec_release(&b->levels);
	b->query.focus = (struct focus){ 0 };
}

/* The function selected in the current level, or else in the nearest level below that has one. */
static struct focus selected_function(const struct browser *b)
{
	for (size_t i = b->levels.count; i--;) {
		const struct nav_level *level = &b->levels.items[i];
		const struct sheet *sheet = level->pane.sheet;
		const struct entry *entry =
			sheet ? &sheet->entries.items[level->pane.cursor] : NULL;

		if (entry && entry->function)
			return (struct focus){ xstrdup(sheet_text(sheet, entry->function)),
					       entry->module
						       ? xstrdup(sheet_text(sheet, entry->module))
						       : NULL,
					       NULL };
		if (level->focus.function)
			return (struct focus){ xstrdup(level->focus.function),
					       copy_or_null(level->focus.module), NULL };
		if (level->view == VIEW_FUNCTIONS || level->view == VIEW_FLAME)
			break;
	}
	return (struct focus){ 0 };
}

static void open_for_function(struct browser *b, enum view_kind view)
{
	struct focus focus = selected_function(b);
	const char *shown = current_level(b)->focus.function;

	if (!focus.function) {
		browser_notify(b, "select a function first, in the table or the flame graph");
		return;
	}
	/* Switching between views of one function replaces the level instead of pushing another. */
	if (shown && views[current_level(b)->view]->needs_function &&
	    !strcmp(shown, focus.function))
		pop(b);
	push(b, view, focus);
}

void nav_open(struct browser *b, enum view_kind view)
{
	if (views[current_level(b)->view]->compose) {
		bool toggles = current_level(b)->view == view;

		pop(b);
		ask(b);
		if (toggles)
			return;
	}
	if (views[view]->needs_function) {
		open_for_function(b, view);
		return;
	}

	/* The flame graph opens on a function that the user has chosen. */
	SCOPED(focus_release)
	struct focus focus = view == VIEW_FLAME && (current_level(b)->pane.chosen ||
						    current_level(b)->focus.function)
				     ? selected_function(b)
				     : (struct focus){ 0 };

	/*
	 * Adding a filter pushes a Functions view, so popping back to one never removes a filter.
	 */
	while (!views[view]->compose && current_level(b)->view != view &&
	       current_level(b)->view != VIEW_FUNCTIONS)
		pop(b);
	if (current_level(b)->view == view)
		ask(b);
	else
		push(b, view, (struct focus){ MOVE(focus.function), MOVE(focus.module), NULL });
}

void nav_push_filters(struct browser *b)
{
	/*
	 * If the table is grouped by the key just filtered on, it would have one row: regroup it.
	 */
	enum view_kind view = current_level(b)->view;
	bool needs_regroup =
		(view == VIEW_FUNCTIONS || view == VIEW_TALLY) && vec_last(&b->query.filters).key;

	current_level(b)->keys = xstrdup(b->query.keys);
	if (needs_regroup) {
		free(b->query.keys);
		b->query.keys = xstrdup(DEFAULT_KEYS);
	}
	push(b, VIEW_FUNCTIONS, (struct focus){ 0 });
}

static void keep_range(struct browser *b, const struct pane *pane)
{
	SCOPED(drop_memory)
	char *operand = xasprintf("%" PRIu64 " %" PRIu64, pane->from_ns, pane->to_ns);
	SCOPED(drop_memory)
	char *shown = xasprintf("+%s to +%s", format_duration(pane->from_ns).text,
				format_duration(pane->to_ns).text);

	filter_list_add(&b->query.filters, TIME_RANGE_KEY, operand, shown);
	nav_push_filters(b);
}

void nav_enter(struct browser *b)
{
	const struct pane *pane = &current_level(b)->pane;

	if (!pane->cursor)
		return;

	const struct sheet *sheet = pane->sheet;
	const struct entry *entry = &sheet->entries.items[pane->cursor];

	if (pane->range_start) {
		keep_range(b, pane);
		return;
	}
	if (entry->event) {
		b->query.event = entry->event - 1;
		pop(b);
		nav_invalidate(b);
		return;
	}
	if (entry->source && current_level(b)->view == VIEW_SOURCE &&
	    entry->total.period > entry->self.period) {
		struct focus focus = selected_function(b);

		focus.source = xstrdup(sheet_text(sheet, entry->source));
		push(b, VIEW_CALLEES, focus);
		return;
	}
	for (uint32_t i = 0; i < entry->term_count; i++) {
		const struct term *term = &sheet->terms.items[entry->first_term + i];

		filter_list_add(&b->query.filters, term->key ? sheet_text(sheet, term->key) : NULL,
				term->lacks ? NULL : sheet_text(sheet, term->operand),
				sheet_text(sheet, term->shown));
	}
	if (entry->term_count)
		nav_push_filters(b);
	else if (entry->function)
		nav_open(b, VIEW_CALLERS);
}

void nav_search(struct browser *b, const char *text)
{
	struct nav_level *level = current_level(b);

	free(level->pane.search);
	level->pane.search = *text ? xstrdup(text) : NULL;
	if (level->pane.sheet)
		views[level->view]->pane->arrange(&level->pane, NULL);
}

void nav_back(struct browser *b)
{
	if (b->levels.count == 1) {
		browser_notify(b, "this is the outermost view; q quits");
		return;
	}
	pop(b);
	if (current_level(b)->keys) {
		free(b->query.keys);
		b->query.keys = MOVE(current_level(b)->keys);
	}
	ask(b);
}

void nav_invalidate(struct browser *b)
{
	b->revision++;
	vec_for(level, &b->levels)
		level->pane.moved_ns = 0;
	ask(b);
}

void nav_accept_reply(struct browser *b, struct reply *reply)
{
	struct nav_level *level = current_level(b);

	if (reply->serial != b->query.serial)
		return;
	b->asked_ns = 0;
	summary_release(&b->summary);
	b->summary = reply->summary;
	reply->summary = (struct summary){ 0 };
	level->revision = b->revision;
	if (reply->sheet)
		set_sheet(level, MOVE(reply->sheet));
	nav_compose(b);
}
