#include "cmd/tui/actions.h"

#include "cmd/tui/navigation.h"
#include "lib/base/text.h"

#include <limits.h>
#include <wchar.h>

enum {
	WHEEL_LINES = 3,
	ERASE_LINE = 'u' & 0x1f,
};

static void regroup(struct browser *b, const char *keys)
{
	char *copy = xstrdup(keys);

	free(b->query.keys);
	b->query.keys = copy;
	if (current_level(b)->view != VIEW_TALLY && current_level(b)->view != VIEW_TIMELINE)
		nav_open(b, VIEW_FUNCTIONS);
	current_level(b)->pane.chosen = 0;
	nav_invalidate(b);
}

static void add_grouping(string_vec *choices, const char *keys)
{
	if (!string_vec_contains(choices, keys))
		vec_push(choices, xstrdup(keys));
}

static void next_grouping(struct browser *b)
{
	SCOPED(string_vec_release) string_vec choices = { 0 };
	size_t next = 0;

	vec_push(&choices, xstrdup(b->first_keys));
	add_grouping(&choices, DEFAULT_KEYS);
	vec_for(key, &b->summary.label_keys)
		if (!strchr(*key, ','))
			add_grouping(&choices, *key);
	if (current_level(b)->view != VIEW_TIMELINE) {
		add_grouping(&choices, "comm,dso,sym");
		add_grouping(&choices, "sym,srcline");
		add_grouping(&choices, "comm");
	}
	for (size_t i = 0; i < choices.count; i++)
		if (!strcmp(choices.items[i], b->query.keys))
			next = (i + 1) % choices.count;
	regroup(b, choices.items[next]);
}

static void next_order(struct browser *b)
{
	static const char *const names[] = { [ORDER_BY_SELF] = "self cost",
					     [ORDER_BY_TOTAL] = "total cost",
					     [ORDER_BY_NAME] = "name" };
	struct pane *pane = &current_level(b)->pane;

	if (!pane->is_sorted || !pane->sheet) {
		browser_notify(b, "this view has a fixed order, and cannot be sorted");
		return;
	}
	if (pane->sheet->figures == FIGURES_SELF_AND_TOTAL)
		pane->order = (pane->order + 1) % ARRAY_SIZE(names);
	else
		pane->order = pane->order == ORDER_BY_NAME ? ORDER_BY_TOTAL : ORDER_BY_NAME;
	pane->moved_ns = 0;
	map_release(&pane->ranks);
	list_ops.arrange(pane, NULL);
	browser_notify(b, "sorted by %s", names[pane->order]);
}

static struct error *check_cpus(const struct browser *b, bool asks_for_cpus)
{
	if (asks_for_cpus && !b->summary.has_cpus)
		return error_new(
			ERROR_USAGE,
			"the samples were summed without their CPU numbers; run prof again with -s cpu");
	return NULL;
}

static struct error *check_durations(const struct browser *b, bool asks_for_durations)
{
	if (asks_for_durations && b->options.is_live)
		return error_new(ERROR_USAGE,
				 "durations are known only in a recording; use prof record");
	return NULL;
}

static struct error *accept_keys(struct browser *b, const char *text)
{
	SCOPED(key_list_release) key_list keys = { 0 };

	TRY(key_list_parse(&keys, text));
	TRY(check_cpus(b, key_list_has(&keys, KEY_CPU)));
	TRY(check_durations(b, key_list_has(&keys, KEY_DURATION)));
	if (key_list_has(&keys, KEY_TIME) && !b->options.view->rules.groups_by_time)
		return error_new(ERROR_USAGE,
				 "v shows the timeline; for a table, run prof again with -s time");
	if (keys.count > MAX_COLUMNS)
		return error_new(ERROR_USAGE, "the table has room for %d keys; give fewer",
				 MAX_COLUMNS);
	regroup(b, text);
	return NULL;
}

static struct error *accept_condition(struct browser *b, const char *text)
{
	SCOPED(condition_list_release) condition_list conditions = { 0 };
	SCOPED(buffer_release) struct buffer shown = { 0 };

	TRY(condition_list_add(&conditions, text));
	TRY(check_cpus(b, conditions.items[0].key.kind == KEY_CPU));
	TRY(check_durations(b, condition_list_has(&conditions, KEY_DURATION)));
	text_escape(&shown, bytes_of(text));
	filter_list_add(&b->query.filters, NULL, text, buffer_text(&shown));
	nav_push_filters(b);
	return NULL;
}

static void prompt_accept(struct browser *b)
{
	const char *text = buffer_text(&b->prompt.text);
	SCOPED(drop_error) struct error *err = NULL;

	b->prompt.question = NULL;
	if (!*text)
		return;
	if (b->prompt.request == REQUEST_GROUP_BY)
		err = accept_keys(b, text);
	else if (b->prompt.request == REQUEST_WHERE)
		err = accept_condition(b, text);
	else if (b->prompt.request == REQUEST_SAVE)
		link_send_commands(&b->link, (struct ui_commands){ .save_path = xstrdup(text) });
	if (err)
		browser_notify(b, "%s", err->message);
}

static void prompt_open(struct browser *b, enum request request, const char *question,
			const char *text)
{
	b->prompt.question = question;
	b->prompt.request = request;
	b->prompt.text.size = 0;
	buffer_add_text(&b->prompt.text, text);
}

static void erase_character(struct buffer *text)
{
	while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
		continue;
}

static void prompt_stroke(struct browser *b, int key)
{
	enum request request = key >= ' ' && key != 0x7f ? REQUEST_NONE : request_for_key(key);
	struct buffer *text = &b->prompt.text;
	char bytes[MB_LEN_MAX];

	if (request == REQUEST_ENTER || ((request == REQUEST_UP || request == REQUEST_DOWN) &&
					 b->prompt.request == REQUEST_SEARCH)) {
		prompt_accept(b);
		return;
	}
	if (key == STROKE_ESCAPE || key == ERASE_LINE) {
		text->size = 0;
		b->prompt.question = key == ERASE_LINE ? b->prompt.question : NULL;
	} else if (request == REQUEST_BACK) {
		erase_character(text);
	} else if (key >= ' ') {
		size_t size = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){ 0 });

		buffer_add(text, bytes, size <= sizeof(bytes) ? size : 0);
	}
	if (b->prompt.request == REQUEST_SEARCH)
		nav_search(b, buffer_text(text));
}

static void next_event(struct browser *b)
{
	if (b->summary.next_event == b->summary.event_number) {
		browser_notify(b, "there is only one event");
		return;
	}
	b->query.event = b->summary.next_event;
	current_level(b)->pane.chosen = 0;
	nav_invalidate(b);
}

static void next_frames(struct browser *b)
{
	if (!b->summary.has_managed_frames && !b->summary.has_waits) {
		browser_notify(b, "no sample has Python, Ruby, PHP, Java or JavaScript frames");
		return;
	}
	b->query.frames = frames_choice_next(b->query.frames);
	current_level(b)->pane.chosen = 0;
	nav_invalidate(b);
}

static void switch_instructions(struct browser *b)
{
	if (current_level(b)->view != VIEW_SOURCE) {
		b->query.wants_instructions = true;
		nav_open(b, VIEW_SOURCE);
		return;
	}
	b->query.wants_instructions = !b->query.wants_instructions;
	current_level(b)->pane.chosen = 0;
	nav_invalidate(b);
}

static void act_live(struct browser *b, enum request request)
{
	if (!b->options.is_live) {
		browser_notify(b, "that key is for prof top; this is a recording");
		return;
	}
	if (request == REQUEST_SAVE) {
		prompt_open(b, request, "Save as", "prof.data");
		return;
	}
	b->query.paused ^= request == REQUEST_PAUSE;
	b->query.since_start ^= request == REQUEST_TOTALS;
	if (request == REQUEST_RESET)
		link_send_commands(&b->link, (struct ui_commands){ .reset = true });
	nav_invalidate(b);
}

static void act_anywhere(struct browser *b, enum request request)
{
	switch (request) {
	case REQUEST_ENTER:
		return nav_enter(b);
	case REQUEST_BACK:
		return nav_back(b);
	case REQUEST_FUNCTIONS ... REQUEST_EVENTS:
		return nav_open(b, VIEW_FUNCTIONS + (request - REQUEST_FUNCTIONS));
	case REQUEST_HELP:
		return nav_open(b, VIEW_HELP);
	case REQUEST_SEARCH:
		nav_search(b, "");
		return prompt_open(b, request, "Search", "");
	case REQUEST_WHERE:
		return prompt_open(b, request, "Where (such as comm=api or stack~parse)", "");
	case REQUEST_HIDE_IDLE:
		return error_free(accept_condition(b, "!label:" IDLE_LABEL));
	case REQUEST_GROUP_BY:
		return prompt_open(b, request, "Group by", b->query.keys);
	case REQUEST_GROUP:
		return next_grouping(b);
	case REQUEST_SORT:
		return next_order(b);
	case REQUEST_EVENT:
		return next_event(b);
	case REQUEST_FRAMES:
		return next_frames(b);
	case REQUEST_INSTRUCTIONS:
		return switch_instructions(b);
	case REQUEST_INLINES:
		b->query.no_inlines = !b->query.no_inlines;
		return nav_invalidate(b);
	case REQUEST_REDRAW:
		return screen_force_repaint();
	default:
		b->is_done |= request == REQUEST_QUIT;
	}
}

void browser_act(struct browser *b, enum request request)
{
	struct nav_level *level = current_level(b);

	if (request == REQUEST_BACK && level->pane.search)
		nav_search(b, "");
	else if (!level->pane.sheet && request > REQUEST_NONE && request <= REQUEST_ENTER)
		vec_push(&b->postponed, request);
	else if (request_needs_live(request))
		act_live(b, request);
	else if (!level->pane.sheet || !views[level->view]->pane->handle(&level->pane, request))
		act_anywhere(b, request);
}

static void click(struct browser *b, int y, int x)
{
	struct nav_level *level = current_level(b);

	for (enum view_kind view = 0; y == TABS_Y && view < ARRAY_SIZE(b->tab_ends); view++) {
		if (x < b->tab_ends[view]) {
			nav_open(b, view);
			return;
		}
	}
	if (level->pane.sheet && y >= level->pane.y && y < level->pane.y + level->pane.height)
		views[level->view]->pane->click(&level->pane, y, x);
}

void browser_stroke(struct browser *b, const struct stroke *stroke)
{
	free(MOVE(b->notice));
	if (b->prompt.question) {
		prompt_stroke(b, stroke->key);
	} else if (stroke->key == STROKE_CLICK) {
		click(b, stroke->y, stroke->x);
	} else if (stroke->key == STROKE_WHEEL_UP || stroke->key == STROKE_WHEEL_DOWN) {
		for (int i = 0; i < WHEEL_LINES; i++)
			browser_act(b, stroke->key == STROKE_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN);
	} else {
		browser_act(b, request_for_key(stroke->key));
	}
}
