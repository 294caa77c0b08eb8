/* The Timeline view: what each thread did when. The data thread builds it, and a pane draws it. */
#include "cmd/tui/answer.h"
#include "cmd/tui/view.h"
#include "lib/base/text.h"
#include "lib/profile/waits.h"

enum {
	MAX_TRACKS = 256,
	NAME_WIDTH = 18,
	LEGEND_LINES = 2,
};

struct builder {
	const struct build *build;
	struct tables *tables;
	struct map track_by_thread;
	struct map name_by_thread; /* the last that it had */
	uint32_t label;		   /* the key that colours the tracks, or 0 */
	double bin_ns;
};

static uint32_t first_label_key(const struct build *b)
{
	SCOPED(key_list_release) key_list keys = { 0 };

	error_free(key_list_parse(&keys, b->query->keys));
	vec_for(key, &keys)
		if (key->kind == KEY_LABEL)
			return tables_add_text(b->symbolizer->tables, key_label(key));
	return 0;
}

static uint8_t colour_of(struct builder *t, const struct sample_context *context)
{
	const struct value *label =
		t->label ? values_find(tables_set(t->tables, context->labels), t->label) : NULL;
	SCOPED(buffer_release) struct buffer raw = { 0 }, text = { 0 };

	if (!label)
		return 0;
	value_format(&raw, t->tables, label);
	text_escape(&text, buffer_bytes(&raw));

	uint32_t value = sheet_keep(t->build->sheet, buffer_text(&text));
	id_vec *values = &t->build->sheet->colours;

	for (size_t i = 0; i < values->count; i++)
		if (values->items[i] == value)
			return i + 1;
	if (values->count == STYLE_TRACK_COLOURS)
		return 0;
	vec_push(values, value);
	return values->count;
}

static struct track *track_of(struct builder *t, const struct sample_context *context)
{
	const struct thread_name *thread = tables_thread(t->tables, context->thread);
	struct sheet *sheet = t->build->sheet;
	uint32_t entry = map_get(&t->track_by_thread, thread->tid);

	if (!entry && sheet->entries.count <= MAX_TRACKS) {
		SCOPED(drop_memory)
		char *name =
			xasprintf("%u %s", thread->tid,
				  tables_text(t->tables, map_get(&t->name_by_thread, thread->tid)));
		SCOPED(drop_memory) char *shown = xasprintf("tid=%u", thread->tid);

		entry = build_add_named(t->build, 0, name, (struct entry){ 0 });
		sheet_add_term(sheet, "tid", shown + strlen("tid="), shown);
		map_put(&t->track_by_thread, thread->tid, entry);
	}
	return entry ? vec_at(&sheet->tracks, entry) : NULL;
}

static enum track_series series_of(const struct builder *t, const struct sample_context *context)
{
	const struct profile *profile = t->build->dataset->profile;
	const struct profile_event *event = &profile->events.items[context->event];
	const struct value *wait = tables_find_value(t->tables, context->labels, WAIT_LABEL);

	if (event->kind == PROFILE_OFF_CPU && wait)
		return wait->kind == VALUE_TEXT && !strcmp(tables_text(t->tables, wait->bits),
							   wait_kind_name(WAIT_LOCK))
			       ? TRACK_LOCKED
			       : TRACK_WAITING;
	if (event->kind == PROFILE_OFF_CPU)
		return profile->has_wall_clock ? TRACK_RUNNING : TRACK_WAITING;
	if (event->kind == PROFILE_SPAN)
		return TRACK_SPAN;
	if (event->kind == PROFILE_PROBE || event->kind == PROFILE_TRACEPOINT)
		return TRACK_HIT;
	return event == (profile_clock_event(profile)
				 ?: profile_find_event(profile, PROFILE_COUNTER))
		       ? TRACK_RUNNING
		       : TRACK_SERIES;
}

static void add_cell(struct builder *t, const struct timeline_cell *cell, struct track *track,
		     enum track_series series, uint8_t colour)
{
	const struct dataset *dataset = t->build->dataset;
	const struct profile_event *event =
		&dataset->profile->events.items
			 [aggregate_context(dataset->timeline->aggregate, cell->bucket)->event];
	double ns = event->unit == UNIT_NS ? (double)cell->period
					   : (double)cell->samples * NS_PER_S /
						     (double)MAX(event->sampling.frequency, 1);
	double to = ((double)cell->end_ns - (double)dataset->start_ns) / t->bin_ns;
	/* A sample stands for the time that led up to it. */
	double from = MIN(((double)cell->start_ns - (double)dataset->start_ns) / t->bin_ns,
			  to - (series == TRACK_HIT ? 1e-6 : ns / t->bin_ns));
	double density = series == TRACK_HIT ? 1e6 : ns / t->bin_ns / MAX(to - from, 1e-9);

	for (int bin = (int)MIN(MAX(from, 0), TRACK_BINS); bin < TRACK_BINS && bin < to; bin++) {
		track->shares[series][bin] +=
			(float)(density * (MIN(to, bin + 1) - MAX(from, bin)));
		if (colour && (series == TRACK_RUNNING || !track->colours[bin]))
			track->colours[bin] = colour;
	}
}

static void build_timeline(const struct build *b)
{
	const struct dataset *dataset = b->dataset;
	struct builder t = { .build = b,
			     .tables = b->symbolizer->tables,
			     .label = first_label_key(b) };
	SCOPED(drop_vec) VEC(bool) passes = { 0 };

	sheet_add_column(b->sheet, "Thread", false);
	if (!dataset->timeline) {
		vec_push(
			&b->sheet->remarks,
			xstrdup("A timeline needs each sample's time, which prof top does not keep; use prof record."));
		return;
	}

	struct dataset whole = *dataset;
	struct query query = *b->query;

	whole.aggregate = dataset->timeline->aggregate;
	query.keeps_all_frames = true;
	for (uint32_t event = 0; event < dataset->profile->events.count; event++) {
		SCOPED(slice_release) struct slice slice;

		query_slice_of_event(&query, &whole, event, &slice);
		vec_for(bucket, &slice.buckets)
			*vec_at(&passes, *bucket) = true;
	}
	b->sheet->start_ns = dataset->start_ns - MIN(dataset->start_ns, dataset->profile->start_ns);
	t.bin_ns = (double)MAX(b->sheet->duration_ns, 1) / TRACK_BINS;
	vec_for(cell, &dataset->timeline->cells) {
		const struct thread_name *thread = tables_thread(
			t.tables, aggregate_context(whole.aggregate, cell->bucket)->thread);

		map_put(&t.name_by_thread, thread->tid, thread->comm);
	}
	vec_for(cell, &dataset->timeline->cells) {
		const struct sample_context *context =
			aggregate_context(whole.aggregate, cell->bucket);
		bool is_shown = *vec_at(&passes, cell->bucket) &&
				cell->end_ns >= dataset->start_ns &&
				cell->start_ns <= dataset->end_ns;
		enum track_series series = is_shown ? series_of(&t, context) : TRACK_SERIES;
		struct track *track = series < TRACK_SERIES ? track_of(&t, context) : NULL;

		if (track)
			add_cell(&t, cell, track, series, colour_of(&t, context));
	}
	if (t.track_by_thread.count == MAX_TRACKS)
		vec_push(&b->sheet->remarks,
			 xasprintf("Only the first %d threads are shown; filter to see others.",
				   MAX_TRACKS));
	map_release(&t.track_by_thread);
	map_release(&t.name_by_thread);
}

static int columns(void)
{
	return MIN(MAX(screen_width() - NAME_WIDTH - 1, 1), TRACK_BINS);
}

static int bin_of(int column)
{
	return column * TRACK_BINS / columns();
}

static float share_of(const struct track *track, enum track_series series, int column)
{
	float sum = 0;

	for (int bin = bin_of(column); bin < bin_of(column + 1); bin++)
		sum += track->shares[series][bin];
	return sum / (float)(bin_of(column + 1) - bin_of(column));
}

static bool is_chosen(const struct pane *pane, int column)
{
	int other = pane->range_start ? pane->range_start - 1 : pane->column;

	return column >= MIN(pane->column, other) && column <= MAX(pane->column, other);
}

static void draw_state(struct pen *pen, const struct track *track, int column, bool is_selected)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	float running = share_of(track, TRACK_RUNNING, column),
	      locked = share_of(track, TRACK_LOCKED, column);
	uint8_t colour = track->colours[(bin_of(column) + bin_of(column + 1)) / 2];
	enum style style = colour ? STYLE_TRACK + colour - 1 : STYLE_PLAIN;
	const char *text = " ";

	if (locked > running) {
		text = "x";
		style = colour ? style : STYLE_HOT;
	} else if (running > 0) {
		text = glyph(blocks[MIN((int)(running * 8), 7)], running < 0.5 ? "_" : "#");
		style = colour ? style : STYLE_BAR;
	} else if (share_of(track, TRACK_WAITING, column) > 0) {
		text = glyph("·", ".");
	}
	pen_put(pen, is_selected ? STYLE_SELECTED : style, text);
}

static bool has_events(const struct track *track)
{
	for (int bin = 0; bin < TRACK_BINS; bin++)
		if (track->shares[TRACK_SPAN][bin] > 0 || track->shares[TRACK_HIT][bin] > 0)
			return true;
	return false;
}

/* Returns the next free line. Spans and hits have a second one. */
static int draw_track(const struct pane *pane, uint32_t entry, int y)
{
	const struct track *track = &pane->sheet->tracks.items[entry];
	struct pen pen = { y++, 1, screen_width() };

	pen_cell(&pen, entry == pane->cursor ? STYLE_SELECTED : STYLE_PLAIN,
		 sheet_cell(pane->sheet, entry, 0), NAME_WIDTH - 1);
	pen.x++;
	for (int column = 0; column < columns(); column++)
		draw_state(&pen, track, column,
			   is_chosen(pane, column) && (pane->range_start || entry == pane->cursor));
	if (!has_events(track))
		return y;
	pen = (struct pen){ y++, NAME_WIDTH + 1, screen_width() };
	for (int column = 0; column < columns(); column++)
		pen_put(&pen, STYLE_FAINT,
			share_of(track, TRACK_HIT, column) > 0	  ? glyph("◆", "*")
			: share_of(track, TRACK_SPAN, column) > 0 ? glyph("─", "-")
								  : " ");
	return y;
}

static uint64_t time_of(const struct sheet *sheet, int column)
{
	return sheet->start_ns +
	       (uint64_t)((double)sheet->duration_ns * bin_of(column) / TRACK_BINS);
}

static void draw_axis(const struct pane *pane)
{
	enum {
		TICK_SPACING = 12
	};
	struct pen pen = { pane->y, 0, screen_width() };

	pen_cell(&pen, STYLE_TITLES, " Thread", NAME_WIDTH + 1);
	for (int column = 0; column < columns(); column += TICK_SPACING) {
		SCOPED(drop_memory)
		char *tick = xasprintf("|%s", format_duration(time_of(pane->sheet, column)).text);

		pen_cell(&pen, STYLE_TITLES, (int)strlen(tick) <= pen_room(&pen) ? tick : "",
			 TICK_SPACING);
	}
}

static void draw_legend(const struct pane *pane)
{
	const struct sheet *sheet = pane->sheet;
	struct pen pen = { pane->y + pane->height - 1, 1, screen_width() };

	if (sheet->remarks.count) {
		pen_put(&pen, STYLE_WARNING, sheet->remarks.items[0]);
		return;
	}
	vec_for(value, &sheet->colours)
		pen_printf(&pen, STYLE_TRACK + (value - sheet->colours.items), "%s %s  ",
			   glyph("█", "#"), sheet_text(sheet, *value));
	pen_put(&pen, STYLE_FAINT,
		glyph("█ running  x lock wait  · other wait  ─ span  ◆ hit",
		      "# running  x lock wait  . other wait  - span  * hit"));
}

static void timeline_draw(struct pane *pane)
{
	size_t page = MAX((pane->height - LEGEND_LINES) / 2, 1);
	int y = pane->y + 1;

	pane->column = MIN(pane->column, columns() - 1);
	pane->top_line = MIN(MAX(pane->top_line, pane->cursor - MIN(pane->cursor, page)),
			     MAX(pane->cursor, 1) - 1);
	draw_axis(pane);
	for (uint32_t entry = pane->top_line + 1;
	     entry < pane->sheet->tracks.count && y < pane->y + pane->height - LEGEND_LINES;
	     entry++)
		y = draw_track(pane, entry, y);
	draw_legend(pane);
}

static void timeline_arrange(struct pane *pane, const struct sheet *old UNUSED)
{
	pane->cursor = MIN(MAX(pane->cursor, 1), pane->sheet->entries.count - 1);
}

static bool timeline_handle(struct pane *pane, enum request request)
{
	if (request == REQUEST_UP || request == REQUEST_DOWN)
		pane->cursor += request == REQUEST_DOWN ? 1 : pane->cursor ? -1 : 0;
	else if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		pane->column = MIN(MAX(pane->column + (request == REQUEST_LEFT ? -1 : 1), 0),
				   columns() - 1);
	else if (request == REQUEST_FIRST || request == REQUEST_LAST)
		pane->column = request == REQUEST_FIRST ? 0 : columns() - 1;
	else if (request == REQUEST_TOGGLE || (request == REQUEST_BACK && pane->range_start))
		pane->range_start = pane->range_start ? 0 : pane->column + 1;
	else
		return false;
	timeline_arrange(pane, NULL);
	pane->from_ns = time_of(pane->sheet, MIN(pane->column, MAX(pane->range_start - 1, 0)));
	pane->to_ns = time_of(pane->sheet, MAX(pane->column + 1, pane->range_start));
	return true;
}

static void timeline_click(struct pane *pane, int y UNUSED, int x)
{
	pane->column = x - NAME_WIDTH - 2;
	timeline_handle(pane, REQUEST_RIGHT);
}

const struct view timeline_view = {
	.title = "Timeline",
	.hints = "+:start_range Enter:filter g:colour",
	.build = build_timeline,
	.pane = &(const struct pane_ops){ timeline_arrange, timeline_draw, timeline_handle,
					  timeline_click },
};
