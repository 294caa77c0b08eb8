#include "cmd/tui/frame.h"

#include "cmd/print/rate.h"
#include "cmd/wrap.h"
#include "lib/base/text.h"

enum {
	MIN_WIDTH = 30,
	MIN_HEIGHT = 9,
	MAX_FOOT_LINES = 3,
	MIN_EVENT_WIDTH = 12,
	NOTABLE_UNSAMPLED_PERCENT = 10,
};

/* Rounds to whole seconds, because digits that change at every update are distracting. */
static struct short_text format_span(uint64_t ns)
{
	struct short_text text = format_duration(ns);
	unsigned int seconds = (ns + NS_PER_S / 2) / NS_PER_S;

	if (seconds >= 3600)
		snprintf(text.text, sizeof(text.text), "%u h %02u min", seconds / 3600,
			 seconds / 60 % 60);
	else if (seconds >= 100)
		snprintf(text.text, sizeof(text.text), "%u min %02u s", seconds / 60, seconds % 60);
	else if (seconds >= 2)
		snprintf(text.text, sizeof(text.text), "%u s", seconds);
	return text;
}

static void draw_banner(const struct browser *b)
{
	const struct summary *s = &b->summary;
	SCOPED(buffer_release) struct buffer right = { 0 };
	struct pen pen = pen_at(0);

	if (s->has_managed_frames || (s->has_waits && b->query.frames > SHOW_MIXED))
		buffer_printf(&right, "  %s frames", frames_choice_name(b->query.frames));
	if (b->query.no_inlines)
		buffer_add_text(&right, "  no inlines");
	if (*s->slowdown.text)
		buffer_printf(&right, "  overhead %s",
			      s->slowdown.text + (text_starts_with(s->slowdown.text, "about ")
							  ? strlen("about ")
							  : 0));
	if (s->event && !b->options.is_live)
		buffer_printf(&right, "  %s ", format_duration(s->duration_ns).text);
	else if (s->event && s->has_ended)
		buffer_printf(&right, "  ENDED  all %s ", format_span(s->duration_ns).text);
	else if (s->event)
		buffer_printf(&right, "%s  %s %s  prof %.1f%% CPU ",
			      b->query.paused ? "  PAUSED" : "",
			      b->query.since_start ? "all" : "last",
			      format_span(s->duration_ns).text, s->own_cpu_percent);
	pen_put(&pen, STYLE_BANNER, b->options.is_live ? " prof top  " : " prof report  ");
	pen_put_right(&pen, STYLE_BANNER, buffer_text(&right));
	pen_cell(&pen, STYLE_BANNER, s->target ?: "", pen_room(&pen));
}

static void describe_samples(struct buffer *out, const struct summary *s)
{
	buffer_printf(out, ": %s %s%s, %s/s", format_count(s->samples).text,
		      s->is_span       ? "call"
		      : s->counts_hits ? "hit"
				       : "sample",
		      plural(s->samples), format_rate(s->samples, s->duration_ns).text);
	if (s->has_stacks)
		buffer_printf(out, ", %s whole stacks",
			      format_share(s->whole_stacks, s->samples).text);
	buffer_add_text(out, ", ");
}

static void draw_event(const struct summary *s)
{
	SCOPED(buffer_release) struct buffer name = { 0 }, figures = { 0 };
	SCOPED(drop_memory) char *lost = xasprintf("%s lost", format_count(s->lost).text);
	SCOPED(drop_memory) char *rate = xasprintf(" at %s Hz", format_count(s->frequency).text);
	struct pen pen = { 1, 1, screen_width() };

	if (s->event_count > 1)
		buffer_printf(&figures, " (%u of %u)", s->event_number + 1, s->event_count);
	describe_samples(&figures, s);

	int room = pen_room(&pen) - (int)(figures.size + strlen(lost));

	text_fit(&name, s->event, MAX(room, MIN_EVENT_WIDTH));
	pen_put(&pen, STYLE_STRONG, buffer_text(&name));
	if (s->frequency && (int)(name.size + strlen(rate)) <= room)
		pen_put(&pen, STYLE_PLAIN, rate);
	pen_put(&pen, STYLE_PLAIN, buffer_text(&figures));
	pen_put(&pen, s->lost ? STYLE_HOT : STYLE_PLAIN, lost);
	if (percent_of(s->coverage.unsampled_ns, s->coverage.cpu_ns) < NOTABLE_UNSAMPLED_PERCENT)
		return;

	SCOPED(drop_memory)
	char *unsampled = xasprintf(", %.0f%% unsampled",
				    percent_of(s->coverage.unsampled_ns, s->coverage.cpu_ns));
	if ((int)strlen(unsampled) <= pen_room(&pen))
		pen_put(&pen, STYLE_HOT, unsampled);
}

static bool has_tab(const struct browser *b, enum view_kind view)
{
	return view < VIEW_TALLY || view == current_level(b)->view ||
	       (view == VIEW_TALLY ? b->summary.has_spans : b->summary.has_locks);
}

static void draw_tabs(struct browser *b)
{
	struct pen pen = pen_at(TABS_Y);
	size_t needed = 0, count = 0;

	for (enum view_kind view = 0; view < ARRAY_SIZE(b->tab_ends); view++) {
		needed += has_tab(b, view) ? strlen(" 1 ") + strlen(views[view]->title) : 0;
		count += has_tab(b, view);
	}

	/* A ninth tab fits 80 columns only if numbers touch their titles. */
	bool is_tight = count > VIEW_TALLY && needed > (size_t)pen.end;

	needed -= is_tight ? count : 0;

	/* A tenth fits if Modules, whose column the table has anyway, is just a number. */
	bool hides_modules = is_tight && needed > (size_t)pen.end;

	needed -= hides_modules ? strlen(modules_view.title) : 0;

	size_t spare = pen.end - MIN(needed, (size_t)pen.end);

	for (enum view_kind view = 0; view < ARRAY_SIZE(b->tab_ends); view++) {
		bool is_shown = view == current_level(b)->view;

		b->tab_ends[view] = 0;
		if (!has_tab(b, view))
			continue;
		pen_put(&pen, STYLE_PLAIN, view && spare >= count ? "  " : " ");
		pen_printf(&pen, is_shown ? STYLE_SELECTED : STYLE_KEY, "%d", (view + 1) % 10);
		if (is_shown ||
		    (needed <= (size_t)pen.end && !(hides_modules && view == VIEW_MODULES)))
			pen_printf(&pen, is_shown ? STYLE_SELECTED : STYLE_PLAIN, "%s%s",
				   is_tight ? "" : " ", views[view]->title);
		b->tab_ends[view] = pen.x;
	}
}

/* Returns the number of screen lines used. */
static int draw_filters(const struct browser *b, int y)
{
	const struct summary *s = &b->summary;
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct pen pen = { y, 1, screen_width() };

	buffer_add_text(&text, s->where ?: "");
	vec_for(filter, &b->query.filters)
		buffer_printf(&text, "%s%s", text.size ? ", " : "", filter->shown);
	if (!text.size)
		return 0;
	if (b->query.filters.count && !b->asked_ns) {
		SCOPED(drop_memory)
		char *share =
			xasprintf("  %s of the %s ", format_share(s->samples, s->unfiltered).text,
				  s->counts_hits ? "hits" : "samples");

		pen_put_right(&pen, STYLE_PLAIN, share);
	}
	pen_put(&pen, STYLE_PLAIN, "Only ");
	pen_put(&pen, STYLE_WARNING, buffer_text(&text));
	return 1;
}

static const char *empty_view_message(const struct browser *b)
{
	const struct nav_level *level = current_level(b);

	if (!level->pane.sheet)
		return "Working...";
	if (level->pane.sheet->exceeds_frame_limit)
		return "These stacks have too many frames for a tree; filter them first.";
	if (level->pane.cursor || level->pane.sheet->remarks.count)
		return NULL;
	if (level->pane.search && level->pane.sheet->entries.count > 1)
		return "Nothing matches the search; Esc ends it.";
	if (b->summary.samples)
		return level->focus.function ? "This function has no samples here; Esc goes back."
					     : "All rows are under the --percent-limit.";
	if (b->summary.unfiltered)
		return "No samples pass the filter; Esc removes it.";
	if (!b->options.is_live || b->summary.has_ended)
		return "There are no samples of this event.";
	return b->query.since_start ? "Waiting for the first sample."
				    : "No recent samples. T shows the totals since the start.";
}

static void put_path(struct pen *pen, const char *path)
{
	SCOPED(buffer_release) struct buffer safe = { 0 }, text = { 0 };

	text_escape(&safe, bytes_of(path));
	short_path(&text, buffer_text(&safe), pen_room(pen));
	pen_put(pen, STYLE_PLAIN, buffer_text(&text));
}

/* Draws the selected entry in full, because its line in the view may be truncated. */
static void draw_detail(const struct pane *pane, struct pen *pen)
{
	const struct sheet *sheet = pane->sheet;
	const struct entry *entry = &sheet->entries.items[pane->cursor];
	size_t column = sheet->column_count - 1;

	if (pane->lines.count) {
		SCOPED(drop_memory)
		char *position = xasprintf("  %zu/%zu ", pane->cursor_line + 1, pane->lines.count);

		pen_put_right(pen, STYLE_FAINT, position);
	} else if (pane->range_start) {
		pen_printf(pen, STYLE_STRONG, "Enter keeps +%s to +%s",
			   format_duration(pane->from_ns).text, format_duration(pane->to_ns).text);
		return;
	} else if (!sheet->tracks.count) {
		pen_printf(pen, STYLE_STRONG, "%.2f%% total, %.2f%% self  ",
			   percent_of(entry->total.period, sheet->whole.period),
			   percent_of(entry->self.period, sheet->whole.period));
	}
	for (size_t i = 0; i < sheet->column_count; i++)
		column = sheet->columns[i].holds_functions ? i : column;
	if (entry->mark || entry->is_inlined)
		pen_put_right(pen, STYLE_FAINT,
			      entry->mark ? sheet_text(sheet, entry->mark) : " [inlined]");
	if (entry->source)
		put_path(pen, sheet_text(sheet, entry->source));
	else if (sheet->columns[column].holds_functions)
		pen_name(pen, STYLE_PLAIN, sheet_cell(sheet, pane->cursor, column), pen_room(pen));
	else if (entry->term_count)
		pen_put(pen, STYLE_PLAIN,
			sheet_text(sheet, sheet->terms.items[entry->first_term].shown));
}

static void draw_status(const struct browser *b, int y)
{
	const struct pane *pane = &current_level(b)->pane;
	SCOPED(buffer_release) struct buffer search = { 0 };
	struct pen pen = { y, 1, screen_width() };

	if (b->asked_ns && pane->sheet &&
	    clock_now_ns() - b->asked_ns >= SLOW_ANSWER_MS * NS_PER_MS)
		pen_put(&pen, STYLE_WARNING, "Working...  ");
	if (pane->search && !b->prompt.question) {
		text_escape(&search, bytes_of(pane->search));
		pen_printf(&pen, STYLE_WARNING, "/%s  ", buffer_text(&search));
	}
	if (pane->sheet && pane->cursor)
		draw_detail(pane, &pen);
}

/* The notice ends on line `y`. A long one covers the view's last lines. */
static void draw_notice(const char *notice, int y)
{
	SCOPED(string_vec_release) string_vec lines = { 0 };

	wrap_text(&lines, notice, screen_width() - 2);

	int count = (int)MIN(lines.count, MAX_FOOT_LINES);

	for (int i = 0; i < count; i++) {
		struct pen pen = pen_at(y + 1 - count + i);

		pen_printf(&pen, STYLE_WARNING, " %s", lines.items[i]);
		pen_fill(&pen, STYLE_PLAIN);
	}
}

static void draw_hint(struct pen *pen, char *hint)
{
	char *meaning = strchr(hint + 1, ':');

	if ((int)strlen(hint) + 2 > pen_room(pen))
		return;
	*meaning++ = 0;
	for (char *space; (space = strchr(meaning, '_'));)
		*space = ' ';
	pen_printf(pen, STYLE_KEY, " %s", hint);
	pen_printf(pen, STYLE_PLAIN, " %s ", meaning);
}

static void draw_hints(const struct browser *b, int y)
{
	const struct summary *s = &b->summary;
	const struct nav_level *level = current_level(b);
	SCOPED(string_vec_release) string_vec hints = { 0 };
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct pen pen = pen_at(y);

	buffer_printf(&text, "?:help %s",
		      b->levels.count > 1 || level->pane.search ? "Esc:back" : "q:quit");
	if (s->next_event != s->event_number)
		buffer_add_text(&text, " Tab:event");
	if (s->has_waits)
		buffer_add_text(&text, " I:hide_idle");
	if (s->has_managed_frames)
		buffer_printf(&text, " m:%s",
			      frames_choice_name(frames_choice_next(b->query.frames)));
	buffer_printf(&text, " %s", views[level->view]->hints);
	if (b->options.is_live && !s->has_ended)
		buffer_printf(&text, " p:%s T:%s", b->query.paused ? "resume" : "pause",
			      b->query.since_start ? "recent" : "totals");
	buffer_add_text(&text, b->options.is_live ? " w:save" : "");
	if (s->warnings.count) {
		SCOPED(drop_memory)
		char *count =
			xasprintf("o %zu warning%s ", s->warnings.count, plural(s->warnings.count));

		pen_put_right(&pen, STYLE_WARNING, count);
	} else if (b->output.count) {
		pen_put_right(&pen, STYLE_FAINT, "o output ");
	}
	string_vec_split(&hints, buffer_text(&text), " ");
	vec_for(hint, &hints)
		draw_hint(&pen, *hint);
}

static void draw_prompt(struct browser *b, struct pen *pen)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	text_escape(&text, buffer_bytes(&b->prompt.text));
	pen_printf(pen, STYLE_KEY, " %s: ", b->prompt.question);

	const char *end = buffer_text(&text);

	while (*end && ((int)text_width(end) >= pen_room(pen) || (*end & 0xc0) == 0x80))
		end++;
	pen_put(pen, STYLE_PLAIN, end);
}

void frame_draw(struct browser *b)
{
	struct nav_level *level = current_level(b);
	struct pen foot = pen_at(screen_height() - 1);

	screen_begin();
	if (screen_width() < MIN_WIDTH || screen_height() < MIN_HEIGHT) {
		pen_put(&foot, STYLE_PLAIN, "Too small; q quits.");
		screen_end(NULL);
		return;
	}
	draw_banner(b);
	if (b->summary.event)
		draw_event(&b->summary);
	draw_tabs(b);
	level->pane.y = TABS_Y + 1 + draw_filters(b, TABS_Y + 1);
	level->pane.height = foot.y - 1 - level->pane.y;
	if (level->pane.sheet)
		views[level->view]->pane->draw(&level->pane);
	pen_put(&(struct pen){ level->pane.y + 2, 1, screen_width() }, STYLE_PLAIN,
		empty_view_message(b) ?: "");
	if (b->notice)
		draw_notice(b->notice, foot.y - 1);
	else
		draw_status(b, foot.y - 1);
	if (b->prompt.question)
		draw_prompt(b, &foot);
	else
		draw_hints(b, foot.y);
	screen_end(b->prompt.question ? &foot : NULL);
}
