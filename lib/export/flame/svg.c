/* The static SVG flame graph. It has no script, so it also works as an image, as in a README. */
#include "lib/base/text.h"
#include "lib/export/flame/flame.h"
#include "lib/export/flame/stacks.h"
#include "lib/profile/period.h"
#include "lib/symbol/short_name.h"

#include <math.h>

enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEAD = 52,
	ROW = 18,
	PADDING = 3,
	FEWEST_LETTERS = 4,
	LONGEST_TITLE = 120,
	LONGEST_TOOLTIP = 400
};

#define LETTER_WIDTH 6.65
#define NARROWEST_BOX 0.5

struct box {
	struct moments sides[SIDE_COUNT];
	double width, x, next_x; /* next_x is where its next child goes */
	uint32_t depth, kind, holder;
};

struct picture {
	const struct flame_request *request;
	const struct profile_event *event;
	struct flame_stacks stacks;
	struct table nodes; /* of struct name_node */
	VEC(struct box) boxes;
	id_vec box_by_node;
	id_vec shown; /* parents first */
	uint32_t rows;
};

static void picture_release(struct picture *p)
{
	flame_stacks_release(&p->stacks);
	table_release(&p->nodes);
	vec_release(&p->boxes);
	vec_release(&p->box_by_node);
	vec_release(&p->shown);
}

static const struct name_node *node_of(const struct picture *p, uint32_t box)
{
	return table_get(&p->nodes, struct name_node, box);
}

/* The calls from different lines of a function share a box. */
static void merge_by_name(struct picture *p)
{
	for (uint32_t id = p->box_by_node.count; id < p->stacks.nodes.count; id++) {
		const struct stack_node *node = table_get(&p->stacks.nodes, struct stack_node, id);
		const struct flame_frame *frame =
			table_get(&p->stacks.frames, struct flame_frame, node->frame);
		uint32_t parent = p->box_by_node.items[node->caller];
		uint32_t box = table_add(&p->nodes, &(struct name_node){ parent, frame->name });

		vec_at(&p->boxes, box)->kind = frame->kind;
		p->boxes.items[box].holder = frame->holder;
		p->boxes.items[box].depth = p->boxes.items[parent].depth + 1;
		vec_push(&p->box_by_node, box);
	}
}

static void add_side(struct picture *p, enum side side)
{
	const struct export_job *job = p->request->sides[side].job;
	SCOPED(drop_vec) id_vec nodes = { 0 };

	flame_stacks_add(&p->stacks, job, &job->view, &nodes);
	merge_by_name(p);
	vec_for(sample, &job->samples) {
		uint32_t box = p->box_by_node.items[nodes.items[sample->bucket]];
		double period = (double)sample->period;

		if (export_context(job, sample->bucket)->event == job->events.items[0])
			moments_add(&p->boxes.items[box].sides[side],
				    (struct moments){ period, period * period });
	}
}

static struct observation observe(const struct picture *p, const struct box *box, enum side side)
{
	return (struct observation){ box->sides[side], p->boxes.items->sides[side],
				     (double)p->request->sides[side].runs };
}

/* The quantity that is drawn and compared: the box's share, or its mean cost per run. */
static double measure(const struct picture *p, const struct box *box, enum side side)
{
	struct observation seen = observe(p, box, side);

	return seen.part.sum > 0
		       ? seen.part.sum / (p->request->by_share ? seen.whole.sum : seen.runs)
		       : 0;
}

static double weight_of(const struct picture *p, const struct box *box)
{
	return measure(p, box, SIDE_OLD) + measure(p, box, SIDE_NEW);
}

static int compare_for_layout(const void *left, const void *right, void *picture)
{
	const struct picture *p = picture;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct box *a = &p->boxes.items[i], *b = &p->boxes.items[j];

	return COMPARE(a->depth, b->depth) ?: COMPARE(b->width, a->width) ?: COMPARE(i, j);
}

static void lay_out(struct picture *p)
{
	struct box *boxes = p->boxes.items;

	for (uint32_t id = p->boxes.count; --id;)
		for (enum side side = 0; side < SIDE_COUNT; side++)
			moments_add(&boxes[node_of(p, id)->parent].sides[side],
				    boxes[id].sides[side]);
	for (uint32_t id = 0; id < p->boxes.count; id++) {
		boxes[id].width = (WIDTH - 2 * MARGIN) * weight_of(p, &boxes[id]) /
				  (weight_of(p, boxes) ?: 1);
		if (boxes[id].width >= NARROWEST_BOX)
			vec_push(&p->shown, id);
	}
	if (p->shown.count)
		qsort_r(p->shown.items, p->shown.count, sizeof(uint32_t), compare_for_layout, p);
	boxes->next_x = MARGIN;
	vec_for(id, &p->shown) {
		struct box *box = &boxes[*id], *parent = &boxes[node_of(p, *id)->parent];

		box->x = box->next_x = parent->next_x;
		parent->next_x += *id ? box->width : 0;
		p->rows = box->depth + 1;
	}
}

/* `text` has been escaped, so it is UTF-8 without control characters. */
static void add_xml(struct buffer *out, struct bytes text, size_t max_columns)
{
	const uint8_t *s = text.data;
	size_t columns = 0;

	for (size_t i = 0, length; i < text.size; i += length) {
		uint32_t c = 0;

		length = utf8_decode((struct bytes){ s + i, text.size - i }, &c) ?: 1;
		/* From U+1100 on, many characters are two columns wide. */
		columns += c >= 0x1100 ? 2 : 1;
		if (columns + (i + length < text.size) > max_columns) {
			buffer_add_text(out, "&#8230;");
			return;
		}
		if (c == '<' || c == '>' || c == '&' || c == 0xfffe || c == 0xffff)
			buffer_printf(out, "&#%u;", c < 0x80 ? c : 0xfffd);
		else
			buffer_add(out, s + i, length);
	}
}

static void add_raw_xml(struct buffer *out, const char *text)
{
	SCOPED(buffer_release) struct buffer escaped = { 0 };

	text_escape_utf8(&escaped, bytes_of(text));
	add_xml(out, buffer_bytes(&escaped), LONGEST_TITLE);
}

static void add_cost(struct buffer *out, const struct picture *p, const struct box *box,
		     enum side side)
{
	struct observation seen = observe(p, box, side);
	SCOPED(drop_memory)
	char *cost = format_period(p->event, (uint64_t)fmin(seen.part.sum / seen.runs, 0x1p63));

	add_raw_xml(out, cost);
	if (box != p->boxes.items)
		buffer_printf(out, ", %.2f%%", 100 * seen.part.sum / (seen.whole.sum ?: 1));
}

static void add_costs(struct buffer *out, const struct picture *p, const struct box *box)
{
	for (size_t side = 0; side < p->request->side_count; side++) {
		buffer_add_text(out, side ? " &#8594; " : "");
		add_cost(out, p, box, side);
	}
}

/* From -1 for a box that is gone to 1 for a new one, and 0 within noise. */
static double change_of(const struct picture *p, const struct box *box)
{
	struct observation old = observe(p, box, SIDE_OLD), new = observe(p, box, SIDE_NEW);
	double p_value = (p->request->by_share ? p_value_of_share : p_value_of_cost)(&old, &new);

	if (p_value >= FALSE_ALARM_RATE * box->width / p->boxes.items->width)
		return 0;
	return (measure(p, box, SIDE_NEW) - measure(p, box, SIDE_OLD)) / weight_of(p, box);
}

static void add_colour(struct buffer *out, const struct picture *p, const struct box *box,
		       struct bytes name)
{
	static const int hues[BOX_KIND_COUNT] = { 22, 150, 215, 42, 285, 220 };
	static const int saturations[BOX_KIND_COUNT] = { 90, 45, 75, 80, 55, 10 };
	uint32_t hash = 0;

	if (p->request->side_count > 1) {
		double change = change_of(p, box);

		buffer_printf(out, "hsl(%d,%d%%,%.0f%%)", change > 0 ? 5 : 212, change ? 85 : 8,
			      change ? 84 - 20 * sqrt(fabs(change)) : 84);
		return;
	}
	for (size_t i = 0; i < name.size; i++)
		hash = hash * 31 + ((const uint8_t *)name.data)[i];
	buffer_printf(out, "hsl(%u,%d%%,%u%%)", hues[box->kind] + hash % 17, saturations[box->kind],
		      68 + hash % 11);
}

static void add_label(struct buffer *out, const struct box *box, const char *name, size_t letters)
{
	SCOPED(string_vec_release) string_vec forms = { 0 };

	if (box->kind != BOX_OTHER && text_width(name) > letters)
		short_name_forms(&forms, name, "…");
	for (size_t i = 0; i < forms.count && text_width(name) > letters; i++)
		name = forms.items[i];
	add_xml(out, bytes_of(name), letters);
}

static void add_box(struct buffer *out, const struct picture *p, uint32_t id)
{
	const struct box *box = &p->boxes.items[id];
	struct bytes name =
		id ? interner_get(&p->stacks.strings, node_of(p, id)->name) : bytes_of("all");
	uint32_t y = HEAD + ROW * (p->rows - 1 - box->depth);
	double letters = (box->width - 2 * PADDING) / LETTER_WIDTH;

	buffer_add_text(out, "<g><title>");
	add_xml(out, name, LONGEST_TOOLTIP);
	if (box->holder) {
		buffer_add_text(out, ", inlined into ");
		add_xml(out, interner_get(&p->stacks.strings, box->holder), LONGEST_TITLE);
	}
	buffer_add_text(out, " (");
	add_costs(out, p, box);
	buffer_printf(out,
		      ")</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"",
		      box->x, y, box->width - fmin(box->width / 4, 1), ROW - 1);
	add_colour(out, p, box, name);
	buffer_add_text(out, "\"/>");
	if (letters >= FEWEST_LETTERS) {
		buffer_printf(out, "<text x=\"%.1f\" y=\"%u\"%s>", box->x + PADDING, y + ROW - 6,
			      box->holder ? " font-style=\"italic\"" : "");
		add_label(out, box, name.data, (size_t)letters);
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</g>\n");
}

static void add_head(struct buffer *out, const struct picture *p)
{
	const struct flame_request *request = p->request;
	uint32_t height = HEAD + ROW * p->rows + MARGIN;

	buffer_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
		"<style>\n"
		"text { font: 11px ui-monospace, 'DejaVu Sans Mono', monospace; fill: #1b1f24 }\n"
		".page { fill: #fff } .title { font: bold 15px sans-serif }\n"
		".note { font: 12px sans-serif; fill: #59636e }\n"
		"@media (prefers-color-scheme: dark) {\n"
		".page { fill: #14171c } .title { fill: #e6e9ee } .note { fill: #9aa4b1 } }\n"
		"</style>\n<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n"
		"<text class=\"title\" x=\"%d\" y=\"22\">",
		WIDTH, height, WIDTH, height, MARGIN);
	for (size_t side = 0; side < request->side_count; side++) {
		buffer_add_text(out, side ? " &#8594; " : "");
		add_raw_xml(out, request->sides[side].title);
	}
	buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"40\">", MARGIN);
	add_raw_xml(out, p->event->name);
	buffer_add_text(out, ": ");
	add_costs(out, p, p->boxes.items);
	if (request->side_count > 1)
		buffer_printf(out, ". By %s, red grew, blue shrank and grey is within noise.",
			      request->by_share ? "share" : "cost");
	else
		buffer_add_text(
			out,
			". Orange is the program, green its libraries, yellow JIT code, purple managed code such as Python or Java, and blue the kernel.");
	buffer_add_text(out, "</text>\n");
}

void flame_draw_svg(struct buffer *out, const struct flame_request *request)
{
	const struct export_job *job = request->sides[0].job;
	SCOPED(picture_release)
	struct picture p = { .request = request, .event = export_event(job, job->events.items[0]) };

	flame_stacks_init(&p.stacks);
	table_init(&p.nodes, sizeof(struct name_node));
	vec_add(&p.boxes)->kind = BOX_OTHER;
	vec_add(&p.box_by_node);
	for (size_t side = 0; side < request->side_count; side++)
		add_side(&p, side);
	lay_out(&p);
	add_head(out, &p);
	vec_for(id, &p.shown)
		add_box(out, &p, *id);
	buffer_add_text(out, "</svg>\n");
}
