/*
 * The HTML page embeds the samples, not a picture, so that its script can regroup and filter them.
 * The data is a JSON header followed by tables of varints, which web/data.mjs reads in the same
 * order. All of it is gzipped and base64-encoded, so no text from the target is ever part of the
 * page's markup. The "strip" is the chart of cost over time above the graph; it divides time into
 * bins.
 */
#include "lib/base/gzip.h"
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/export/flame/facets.h"
#include "lib/export/flame/flame.h"
#include "lib/symbol/short_name.h"

#include <math.h>

enum {
	MAX_BINS = 240,
	FEWEST_BINS = 30,
	SAMPLES_PER_BIN = 16, /* with fewer, the strip shows noise rather than load */
	MAX_CELLS = 1000000,  /* with more cells than this, the bins are made wider */
	LEAST_BIN_NS = 2000000
};

extern __attribute__((visibility("hidden"))) const char flame_page[];
__asm__(".pushsection .rodata\nflame_page:\n.incbin \"" FLAME_PAGE "\"\n.byte 0\n.popsection");

/*
 * The samples that share a stack, facet values, event and side, and so differ only in time. If the
 * page offers choices of frames, the entries of each choice follow those of the last as more
 * events.
 */
struct entry {
	uint32_t node, set, event, side;
};

/* The samples of one entry that fall in one time bin. */
struct cell {
	uint32_t entry, bin;
	uint64_t samples, period;
	double squares;
};

/* One side's samples under one choice of frames. */
struct layer {
	const struct export_job *job;
	id_vec entry_by_bucket;
};

struct page {
	const struct flame_request *request;
	struct flame_stacks stacks;
	struct facets facets;
	struct table entries;
	VEC(struct layer) layers;
	VEC(enum frames_choice) choices; /* the first is shown at the start */
	VEC(struct cell) cells;
	uint64_t first_ns, bin_ns; /* from the start of a recording */
	uint32_t bins;
};

static void page_release(struct page *p)
{
	facets_release(&p->facets);
	flame_stacks_release(&p->stacks);
	table_release(&p->entries);
	vec_for(layer, &p->layers)
		vec_release(&layer->entry_by_bucket);
	vec_release(&p->layers);
	vec_release(&p->choices);
	vec_release(&p->cells);
}

/* The page's script inverts stacks and adds root frames for keys, so neither is done here. */
static void add_entries(struct page *p, enum side side, size_t choice)
{
	const struct export_job *job = p->request->sides[side].job;
	struct layer *layer = vec_add(&p->layers);
	struct export_view view = job->view;
	SCOPED(drop_vec) key_list frame_keys = { 0 };
	SCOPED(drop_vec) id_vec nodes = { 0 };

	vec_for(key, job->view.keys)
		if (key_is_of_frame(key))
			vec_push(&frame_keys, *key);
	view.keys = &frame_keys;
	view.inverted = false;
	view.limit = 0; /* the script applies it to boxes, so that it changes no cost */
	view.frames = p->choices.items[choice];
	layer->job = job;
	flame_stacks_add(&p->stacks, job, &view, &nodes);
	for (uint32_t bucket = 1; bucket < job->aggregate.contexts.count; bucket++) {
		const struct sample_context *context = export_context(job, bucket);
		struct entry entry = { .node = nodes.items[bucket], .side = side };
		uint32_t *id = vec_at(&layer->entry_by_bucket, bucket);

		if (!entry.node)
			continue;
		while (job->events.items[entry.event] != context->event)
			entry.event++;
		entry.event += choice * job->events.count;
		entry.set = facets_add_set(&p->facets, job->symbolizer->tables, context);
		*id = table_add(&p->entries, &entry);
	}
}

static void order_entries(const struct page *p, bool from_leaves, id_vec *order)
{
	SCOPED(drop_vec) id_vec nodes = { 0 };

	for (uint32_t id = 1; id < p->entries.count; id++)
		vec_push(&nodes, table_get(&p->entries, struct entry, id)->node);
	flame_stacks_sort(&p->stacks, &nodes, from_leaves, order);
}

/*
 * Renumbers entries in the order of the default view, so that the script reads them sequentially.
 */
static void renumber_entries(struct page *p)
{
	SCOPED(table_release) struct table old = p->entries;
	SCOPED(drop_vec) id_vec order = { 0 }, numbers = { 0 };

	order_entries(p, false, &order);
	table_init(&p->entries, sizeof(struct entry));
	vec_for(position, &order)
		*vec_at(&numbers, *position + 1) =
			table_add(&p->entries, table_get(&old, struct entry, *position + 1));
	vec_for(layer, &p->layers)
		vec_for(id, &layer->entry_by_bucket)
			*id = *vec_at(&numbers, *id);
}

static uint64_t offset_of(const struct export_job *job, const struct timed_sample *sample)
{
	return sample->time_ns - MIN(job->profile->start_ns, sample->time_ns);
}

/* The time before its own that a sample stands for, as far as that is within the recording. */
static uint64_t length_of(const struct export_job *job, const struct timed_sample *sample)
{
	const struct profile_event *event =
		export_event(job, export_context(job, sample->bucket)->event);

	return profile_event_is_interval(event) ? MIN(sample->period, offset_of(job, sample)) : 0;
}

/* Gives the earlier bins their parts of a wait or a span. Returns the period that is left. */
static uint64_t spread(struct page *p, const struct export_job *job,
		       const struct timed_sample *sample, uint32_t entry)
{
	uint64_t end_ns = offset_of(job, sample) - p->first_ns, left = sample->period;

	for (uint64_t at_ns = end_ns - length_of(job, sample);
	     at_ns / p->bin_ns < end_ns / p->bin_ns;) {
		uint64_t part_ns = p->bin_ns - at_ns % p->bin_ns;

		vec_push(&p->cells,
			 (struct cell){ .entry = entry,
					.bin = at_ns / p->bin_ns,
					.period = part_ns,
					.squares = (double)part_ns * (double)sample->period });
		left -= part_ns;
		at_ns += part_ns;
	}
	return left;
}

static void choose_bins(struct page *p, uint32_t max_bins)
{
	uint64_t first = UINT64_MAX, last = 0;

	for (size_t side = 0; side < p->request->side_count; side++) {
		const struct export_job *job = p->request->sides[side].job;

		if (!job->samples.count)
			continue;
		vec_for(sample, &job->samples)
			first = MIN(first, offset_of(job, sample) - length_of(job, sample));
		last = MAX(last, offset_of(job, &vec_last(&job->samples)));
	}
	p->first_ns = MIN(first, last);
	p->bin_ns = MAX((last - p->first_ns) / max_bins + 1, LEAST_BIN_NS);
	p->bins = (last - p->first_ns) / p->bin_ns + 1;
}

/* Samples are in time order, so an entry's latest cell is the only one that can still grow. */
static void add_cells(struct page *p, const struct layer *layer)
{
	const struct export_job *job = layer->job;
	SCOPED(drop_vec) VEC(size_t) latest = { 0 };

	vec_for(sample, &job->samples) {
		uint32_t entry = layer->entry_by_bucket.items[sample->bucket];
		uint32_t bin = (offset_of(job, sample) - p->first_ns) / p->bin_ns;
		size_t *end = vec_at(&latest, entry);

		if (!entry)
			continue;
		if (!*end || p->cells.items[*end - 1].bin != bin) {
			vec_push(&p->cells, (struct cell){ .entry = entry, .bin = bin });
			*end = p->cells.count;
		}

		uint64_t period = spread(p, job, sample, entry);
		struct cell *cell = &p->cells.items[*end - 1];

		cell->samples++;
		cell->period += period;
		cell->squares += (double)period * (double)sample->period;
	}
}

static int compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return COMPARE(a->entry, b->entry) ?: COMPARE(a->bin, b->bin);
}

static void fill_bins(struct page *p)
{
	size_t worthwhile = p->request->sides[0].job->samples.count / SAMPLES_PER_BIN;

	for (uint32_t max_bins = MIN(MAX_BINS, FEWEST_BINS + worthwhile); max_bins >= FEWEST_BINS;
	     max_bins /= 2) {
		choose_bins(p, max_bins);
		p->cells.count = 0;
		vec_for(layer, &p->layers)
			add_cells(p, layer);
		if (p->cells.count <= MAX_CELLS)
			break;
	}
	vec_sort(&p->cells, compare_cells);
}

static void json_text(struct json *json, struct page *p, const char *text)
{
	uint32_t escaped = flame_stacks_text(&p->stacks, bytes_of(text ?: ""));

	json_bytes(json, interner_get(&p->stacks.strings, escaped));
}

/* How the timeline draws the event. */
static const char *track_of(const struct export_job *job, uint32_t number)
{
	const struct profile_event *event = export_event(job, number);

	if (event->kind == PROFILE_COUNTER)
		return event == (profile_clock_event(job->profile) ?: job->profile->events.items)
			       ? "running"
			       : "";
	if (event->kind == PROFILE_PROBE || event->kind == PROFILE_TRACEPOINT)
		return "hit";
	return event->kind == PROFILE_OFF_CPU ? "waiting"
	       : event->kind == PROFILE_SPAN  ? "span"
					      : "";
}

/* The options that chose or shaped the samples. */
static void json_filters(struct json *json, struct page *p, const struct export_job *job)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (job->rules) {
		vec_for(condition, &job->rules->conditions)
			buffer_printf(&text, " --where %s", condition->text);
		if (job->rules->times.count)
			buffer_printf(&text, " --time %s", job->rules->times_text);
		if (job->rules->event)
			buffer_printf(&text, " --only-event %s", job->rules->event);
	}
	if (job->view.limit > 0)
		buffer_printf(&text, " --percent-limit %g", job->view.limit);
	buffer_add_text(&text, job->view.leaves_only ? " --no-children" : "");
	json_text(json_key(json, "filters"), p, buffer_text(&text) + (text.size > 0));
	json_double(json_key(json, "limit"), job->view.limit);
}

/* For each function's name, the shorter forms that a box may show. */
static void json_short_names(struct json *json, const struct flame_stacks *stacks)
{
	SCOPED(drop_vec) VEC(bool) is_function = { 0 };

	for (uint32_t id = 1; id < stacks->frames.count; id++) {
		const struct flame_frame *frame =
			table_get(&stacks->frames, struct flame_frame, id);

		*vec_at(&is_function, frame->name) |= frame->kind != BOX_OTHER;
	}
	json_open(json_key(json, "shortNames"), '[');
	for (uint32_t id = 0; id < is_function.count; id++) {
		SCOPED(string_vec_release) string_vec forms = { 0 };

		if (is_function.items[id])
			short_name_forms(&forms, interner_get(&stacks->strings, id).data, "…");
		json_open(json, '[');
		vec_for(form, &forms)
			json_string(json, *form);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void json_subjects(struct json *json, struct page *p)
{
	const struct flame_request *request = p->request;
	const struct export_job *job = request->sides[0].job;

	json_open(json_key(json, "sides"), '[');
	for (size_t side = 0; side < request->side_count; side++) {
		json_open(json, '{');
		json_text(json_key(json, "title"), p, request->sides[side].title);
		json_uint(json_key(json, "runs"), request->sides[side].runs);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json_key(json, "events"), '[');
	vec_for(event, &job->events) {
		json_open(json, '{');
		json_text(json_key(json, "name"), p, export_event(job, *event)->name);
		json_text(json_key(json, "unit"), p, export_event(job, *event)->unit_name);
		json_string(json_key(json, "track"), track_of(job, *event));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_text(json_key(json, "host"), p, job->profile->host);
	json_uint(json_key(json, "startMs"), job->profile->start_wall_ns / NS_PER_MS);
	json_open(json_key(json, "warnings"), '[');
	vec_for(caveat, request->caveats)
		json_text(json, p, *caveat);
	json_close(json, ']');
}

static void json_head(struct json *json, struct page *p)
{
	const struct export_view *view = &p->request->sides[0].job->view;

	json_open(json, '{');
	json_subjects(json, p);
	json_filters(json, p, p->request->sides[0].job);
	json_short_names(json, &p->stacks);
	json_bool(json_key(json, "byShare"), p->request->by_share);
	json_double(json_key(json, "falseAlarmRate"), FALSE_ALARM_RATE);
	json_bool(json_key(json, "inverted"), view->inverted);
	json_uint(json_key(json, "firstNs"), p->first_ns);
	json_uint(json_key(json, "binNs"), p->bin_ns);
	json_uint(json_key(json, "bins"), p->bins);
	json_open(json_key(json, "frameChoices"), '[');
	vec_for(choice, &p->choices)
		json_string(json, frames_choice_name(*choice));
	json_close(json, ']');
	json_open(json_key(json, "groups"), '[');
	vec_for(key, view->keys)
		if (!key_is_of_frame(key))
			json_uint(json, facets_number(&p->facets, key->name) - 1);
	json_close(json, ']');
	json_open(json_key(json, "facets"), '[');
	for (uint32_t id = 1; id < interner_end(&p->facets.names); id++)
		json_text(json, p, interner_get(&p->facets.names, id).data);
	json_close(json, ']');
	json_open(json_key(json, "strings"), '[');
	for (uint32_t id = 0; id < interner_end(&p->stacks.strings); id++)
		json_bytes(json, interner_get(&p->stacks.strings, id));
	json_close(json, ']');
	json_close(json, '}');
}

#define ADD_ROW(out, ...)                               \
	add_row(out, (const uint64_t[]){ __VA_ARGS__ }, \
		ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))

static void add_row(struct buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_add_varint(out, numbers[i]);
}

/* Frames and nodes keep their empty row 0. The other tables omit it, so their ids are one lower. */
static void add_stacks(struct buffer *out, const struct flame_stacks *stacks)
{
	ADD_ROW(out, stacks->frames.count);
	for (uint32_t id = 0; id < stacks->frames.count; id++) {
		const struct flame_frame *f = table_get(&stacks->frames, struct flame_frame, id);

		ADD_ROW(out, f->name, f->module, f->file, f->line, f->kind, f->inlined, f->holder);
	}
	ADD_ROW(out, stacks->nodes.count);
	for (uint32_t id = 0; id < stacks->nodes.count; id++) {
		const struct stack_node *node = table_get(&stacks->nodes, struct stack_node, id);

		ADD_ROW(out, id - node->caller, node->frame);
	}
}

static void add_facets(struct buffer *out, const struct facets *facets)
{
	ADD_ROW(out, facets->values.count - 1);
	for (uint32_t id = 1; id < facets->values.count; id++) {
		const struct facet_value *value =
			table_get(&facets->values, struct facet_value, id);

		ADD_ROW(out, value->facet - 1, value->text);
	}
	ADD_ROW(out, interner_end(&facets->sets) - 1);
	for (uint32_t id = 1; id < interner_end(&facets->sets); id++) {
		struct bytes set = interner_get(&facets->sets, id);
		const uint32_t *items = set.data;

		ADD_ROW(out, items[0], set.size / sizeof(*items) - 1);
		for (size_t i = 1; i < set.size / sizeof(*items); i++)
			ADD_ROW(out, items[i] - 1);
	}
}

static void add_entry_tables(struct buffer *out, const struct page *p)
{
	SCOPED(drop_vec) id_vec by_leaves = { 0 };

	order_entries(p, true, &by_leaves);
	ADD_ROW(out, p->entries.count - 1);
	for (uint32_t id = 1; id < p->entries.count; id++) {
		const struct entry *entry = table_get(&p->entries, struct entry, id);

		ADD_ROW(out, entry->node, entry->set - 1, entry->event, entry->side,
			by_leaves.items[id - 1]);
	}
}

static void add_cell_table(struct buffer *out, const struct page *p)
{
	uint32_t previous = 1;

	ADD_ROW(out, p->cells.count);
	vec_for(cell, &p->cells) {
		double typical = cell->period ? cell->squares / (double)cell->period : 0;

		ADD_ROW(out, cell->entry - previous, cell->bin, cell->samples, cell->period,
			p->request->side_count > 1 ? (uint64_t)fmin(typical + 0.5, 0x1p63) : 0);
		previous = cell->entry;
	}
}

static void add_base64(struct buffer *out, const uint8_t *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < size; i += 3) {
		size_t count = MIN(size - i, 3);
		uint32_t bits = 0;

		for (size_t j = 0; j < count; j++)
			bits |= (uint32_t)data[i + j] << (16 - 8 * j);
		for (size_t j = 0; j < 4; j++)
			buffer_add_byte(out, j <= count ? digits[bits >> (18 - 6 * j) & 63] : '=');
	}
}

static void add_data(struct buffer *out, struct page *p)
{
	SCOPED(json_release) struct json head = { 0 };
	SCOPED(buffer_release) struct buffer plain = { 0 }, packed = { 0 };

	json_head(&head, p);
	buffer_add_blob(&plain, buffer_bytes(&head.text));
	add_stacks(&plain, &p->stacks);
	add_facets(&plain, &p->facets);
	add_entry_tables(&plain, p);
	add_cell_table(&plain, p);
	gzip_add(&packed, buffer_bytes(&plain));
	add_base64(out, packed.data, packed.size);
}

static void list_choices(struct page *p)
{
	const struct export_job *job = p->request->sides[0].job;
	enum frames_choice first = job->view.frames;

	vec_push(&p->choices, first);
	if (!first || !tables_have_managed_frames(job->symbolizer->tables))
		return;
	for (enum frames_choice next = frames_choice_next(first); next != first;
	     next = frames_choice_next(next))
		vec_push(&p->choices, next);
}

void flame_draw_page(struct buffer *out, const struct flame_request *request)
{
	static const char mark[] = "@DATA@";
	const char *gap = strstr(flame_page, mark);
	SCOPED(page_release) struct page p = { .request = request };

	flame_stacks_init(&p.stacks);
	facets_init(&p.facets, &p.stacks, request->sides[0].job->view.keys);
	table_init(&p.entries, sizeof(struct entry));
	list_choices(&p);
	for (size_t choice = 0; choice < p.choices.count; choice++)
		for (size_t side = 0; side < request->side_count; side++)
			add_entries(&p, side, choice);
	renumber_entries(&p);
	fill_bins(&p);
	buffer_add(out, flame_page, gap - flame_page);
	add_data(out, &p);
	buffer_add_text(out, gap + strlen(mark));
}
