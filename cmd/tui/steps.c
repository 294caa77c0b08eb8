/* The way in through views and filters, and back out. */
#include "cmd/tui/state.h"

static void set_sheet(struct step *step, struct sheet *sheet)
{
	struct sheet *old = step->pane.sheet;

	step->pane.sheet = sheet;
	views[step->view]->pane->arrange(&step->pane, old);
	sheet_free(old);
}

void steps_compose(struct browser *b)
{
	struct step *step = browser_step(b);

	if (!views[step->view]->compose)
		return;

	struct sheet *sheet = sheet_new();

	views[step->view]->compose(
		&(struct compose){ sheet, &b->summary, &b->output, b->options.is_live });
	set_sheet(step, sheet);
}

static void ask(struct browser *b)
{
	const struct step *step = browser_step(b);
	bool is_current = !b->options.is_live && step->pane.sheet && step->revision == b->revision;

	filter_list_truncate(&b->query.filters, step->filter_count);
	b->postponed.count = 0;
	b->query.serial++;
	/* A recording's sheet stays good, and then only the header needs an answer. */
	b->query.view = is_current ? VIEW_HELP : step->view;
	b->query.focus = step->focus;
	b->asked_ns = clock_now_ns();
	link_order(&b->link, (struct orders){ .query = query_copy(&b->query) });
	steps_compose(b);
}

static void push(struct browser *b, enum view_kind view, struct focus focus)
{
	const struct pane *below = b->steps.count ? &browser_step(b)->pane : &(struct pane){ 0 };
	bool by_total = views[view]->needs_function || b->options.view->by_total;

	vec_push(&b->steps, (struct step){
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
	focus_release(&browser_step(b)->focus);
	free(browser_step(b)->keys);
	pane_release(&browser_step(b)->pane);
	b->steps.count--;
}

void steps_start(struct browser *b)
{
	push(b, VIEW_FUNCTIONS, (struct focus){ 0 });
	if (b->options.opens_tally)
		steps_open(b, VIEW_TALLY);
}

void steps_release(struct browser *b)
{
	while (b->steps.count)
		pop(b);
	vec_release(&b->steps);
	b->query.focus = (struct focus){ 0 };
}

/* That of the nearest step that has one. */
static struct focus selected_function(const struct browser *b)
{
	for (size_t i = b->steps.count; i--;) {
		const struct step *step = &b->steps.items[i];
		const struct sheet *sheet = step->pane.sheet;
		const struct entry *entry = sheet ? &sheet->entries.items[step->pane.cursor] : NULL;

		if (entry && entry->function)
			return (struct focus){ xstrdup(sheet_text(sheet, entry->function)),
					       entry->module
						       ? xstrdup(sheet_text(sheet, entry->module))
						       : NULL };
		if (step->focus.function)
			return (struct focus){ xstrdup(step->focus.function),
					       copy_or_null(step->focus.module) };
		if (step->view == VIEW_FUNCTIONS || step->view == VIEW_FLAME)
			break;
	}
	return (struct focus){ 0 };
}

static void open_for_function(struct browser *b, enum view_kind view)
{
	struct focus focus = selected_function(b);
	const char *shown = browser_step(b)->focus.function;

	if (!focus.function) {
		browser_notify(b, "select a function first, in the table or the flame graph");
		return;
	}
	/* The views of one function are side by side, not one inside the other. */
	if (shown && !strcmp(shown, focus.function))
		pop(b);
	push(b, view, focus);
}

void steps_open(struct browser *b, enum view_kind view)
{
	if (views[browser_step(b)->view]->compose) {
		bool toggles = browser_step(b)->view == view;

		pop(b);
		ask(b);
		if (toggles)
			return;
	}
	if (views[view]->needs_function) {
		open_for_function(b, view);
		return;
	}
	/* Every filter starts with a table of functions, so this stays within the filter. */
	while (!views[view]->compose && browser_step(b)->view != view &&
	       browser_step(b)->view != VIEW_FUNCTIONS)
		pop(b);
	if (browser_step(b)->view == view)
		ask(b);
	else
		push(b, view, (struct focus){ 0 });
}

void steps_narrow(struct browser *b)
{
	/* Grouped by what is now filtered on, the table would have a single row. */
	enum view_kind view = browser_step(b)->view;
	bool is_spent =
		(view == VIEW_FUNCTIONS || view == VIEW_TALLY) && vec_last(&b->query.filters).key;

	browser_step(b)->keys = xstrdup(b->query.keys);
	if (is_spent) {
		free(b->query.keys);
		b->query.keys = xstrdup(USUAL_KEYS);
	}
	push(b, VIEW_FUNCTIONS, (struct focus){ 0 });
}

void steps_enter(struct browser *b)
{
	const struct pane *pane = &browser_step(b)->pane;

	if (!pane->cursor)
		return;

	const struct sheet *sheet = pane->sheet;
	const struct entry *entry = &sheet->entries.items[pane->cursor];

	for (uint32_t i = 0; i < entry->term_count; i++) {
		const struct term *term = &sheet->terms.items[entry->first_term + i];

		filter_list_add(&b->query.filters, term->key ? sheet_text(sheet, term->key) : NULL,
				term->lacks ? NULL : sheet_text(sheet, term->operand),
				sheet_text(sheet, term->shown));
	}
	if (entry->term_count)
		steps_narrow(b);
	else if (entry->function)
		steps_open(b, VIEW_CALLERS);
}

void steps_search(struct browser *b, const char *text)
{
	struct step *step = browser_step(b);

	free(step->pane.search);
	step->pane.search = *text ? xstrdup(text) : NULL;
	if (step->pane.sheet)
		views[step->view]->pane->arrange(&step->pane, NULL);
}

void steps_back(struct browser *b)
{
	if (b->steps.count == 1) {
		browser_notify(b, "this is the outermost view; q quits");
		return;
	}
	pop(b);
	if (browser_step(b)->keys) {
		free(b->query.keys);
		b->query.keys = MOVE(browser_step(b)->keys);
	}
	ask(b);
}

void steps_revise(struct browser *b)
{
	b->revision++;
	vec_for(step, &b->steps)
		step->pane.moved_ns = 0;
	ask(b);
}

void steps_take(struct browser *b, struct reply *reply)
{
	struct step *step = browser_step(b);

	if (reply->serial != b->query.serial)
		return;
	b->asked_ns = 0;
	summary_release(&b->summary);
	b->summary = reply->summary;
	reply->summary = (struct summary){ 0 };
	step->revision = b->revision;
	if (reply->sheet)
		set_sheet(step, MOVE(reply->sheet));
	steps_compose(b);
}
