#include "lib/query/asm/listing.h"

#include "lib/arch/format.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/asm/code.h"
#include "lib/query/asm/loops.h"
#include "lib/query/source_file.h"
#include "lib/symbol/debuginfo.h"

#include <inttypes.h>

enum {
	LONGEST_WHOLE_LISTING = 400,
	LINES_AROUND = 16,
};

/* The cost of one frame. That of a caller has an address inside its call instruction. */
struct frame_cost {
	uint64_t addr;
	uint32_t module, location;
	uint32_t last_bucket; /* so that recursion counts once */
	struct weight self, total;
};

struct lister {
	struct annotation *out;
	struct symbolizer *symbolizer;
	VEC(struct frame_cost) costs;
	VEC(struct source_file) sources;
	struct map source_by_path;	/* position + 1 */
	struct annotation_line unknown; /* the cost of code that could not be listed */
};

static void add_costs(struct lister *l, const struct slice *slice, uint32_t function, uint32_t dso)
{
	const struct tables *tables = l->symbolizer->tables;
	SCOPED(drop_vec) id_vec locations = { 0 };
	SCOPED(map_release) struct map by_frame = { 0 };

	vec_for(bucket, &slice->buckets) {
		struct weight weight = slice->aggregate->weights.items[*bucket];
		bool is_on_stack = false;

		symbolizer_stack(l->symbolizer, aggregate_context(slice->aggregate, *bucket)->stack,
				 &locations);
		vec_for(position, &locations) {
			const struct location *location =
				&l->symbolizer->locations.items[*position];

			if (location->function != function || (dso && location->dso != dso))
				continue;
			if (!map_get(&by_frame, location->frame)) {
				vec_push(&l->costs,
					 (struct frame_cost){
						 .addr = tables_frame_address(tables,
									      location->frame),
						 .module = tables_frame_function(tables,
										 location->frame)
								   ->module,
						 .location = *position });
				map_put(&by_frame, location->frame, l->costs.count);
			}

			struct frame_cost *cost =
				vec_at(&l->costs, map_get(&by_frame, location->frame) - 1);

			if (cost->last_bucket != *bucket)
				weight_add(&cost->total, weight);
			cost->last_bucket = *bucket;
			is_on_stack = true;
			if (position == locations.items) {
				weight_add(&cost->self, weight);
				weight_add(&l->out->self, weight);
			}
		}
		if (is_on_stack)
			weight_add(&l->out->total, weight);
	}
}

static int compare_costs(const void *left, const void *right)
{
	const struct frame_cost *a = left, *b = right;

	return COMPARE(a->module, b->module) ?: COMPARE(a->addr, b->addr);
}

static char *escaped(struct buffer *text)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	text_escape(&out, buffer_bytes(text));
	return xstrdup(buffer_text(&out));
}

static void add_source_line(struct lister *l, uint32_t module, const struct annotation_line *insn)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (!map_get(&l->source_by_path, insn->file)) {
		/* The lines of system headers are not worth a warning each. */
		SCOPED(string_vec_release) string_vec caveats = { 0 };

		source_file_open(vec_add(&l->sources), l->symbolizer, insn->file, module, &caveats);
		map_put(&l->source_by_path, insn->file, l->sources.count);
		if (caveats.count && (l->sources.count == 1 || vec_last(&l->sources).lines.count))
			vec_push(&l->out->caveats, MOVE(caveats.items[0]));
	}

	SCOPED(drop_memory)
	char *source = source_file_line(
		vec_at(&l->sources, map_get(&l->source_by_path, insn->file) - 1), insn->number);

	text_escape(&text, bytes_of(path_base(tables_text(l->symbolizer->tables, insn->file))));
	buffer_printf(&text, ":%u%s%s", insn->number, *source ? "  " : "", text_trim(source));
	vec_push(&l->out->lines, (struct annotation_line){ .kind = LINE_SOURCE,
							   .file = insn->file,
							   .number = insn->number,
							   .addr = insn->addr,
							   .text = xstrdup(buffer_text(&text)) });
}

static char *describe(struct machine_code *code, const struct insn_text *insn)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, name = { 0 };
	bool is_local = insn->is_jump && insn->target - code->start < code->bytes.size;
	uint64_t addr = insn->target ?: insn->reference;

	buffer_add_text(&text, insn->text);
	if (addr && !is_local && machine_code_add_name(code, addr, &name))
		buffer_printf(&text, " <%s>", buffer_text(&name));
	return escaped(&text);
}

/* Sets the line's place in the source. Returns whether it is code of `inlined`, if that is set. */
static bool locate(struct lister *l, const struct machine_code *code, const char *inlined,
		   struct annotation_line *line)
{
	struct symbolizer *symbolizer = l->symbolizer;
	bool belongs = !inlined;

	if (!code->object || (symbolizer->may_read_debug_info &&
			      !symbolizer->may_read_debug_info(symbolizer, code->object)))
		return true;
	symbolizer->debuginfo = symbolizer->debuginfo ?: debuginfo_new();

	const debug_locations *levels =
		debuginfo_find(symbolizer->debuginfo, code->object, line->addr);

	vec_for(level, levels) {
		if (!line->file && level->file && level->line) {
			line->file = tables_add_text(symbolizer->tables, level->file);
			line->number = level->line;
		}
		belongs = belongs || (level->function && !strcmp(level->function, inlined));
	}
	return belongs;
}

static void add_heading(struct lister *l, const struct location *location, uint32_t module)
{
	const struct tables *tables = l->symbolizer->tables;
	struct location_range range = symbolizer_locations(l->symbolizer, location->frame);
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (location->inlined)
		buffer_printf(&text, "inlined into %s, in ",
			      tables_text(tables,
					  l->symbolizer->locations.items[range.end - 1].function));
	buffer_add_text(&text, tables_text(tables, tables_module(tables, module)->path));
	vec_push(&l->out->lines,
		 (struct annotation_line){ .kind = LINE_FILE,
					   .addr = tables_frame_address(tables, location->frame),
					   .text = escaped(&text) });
}

/* Lists the code that `*next` is in, and moves that past the costs in it. */
static void add_instructions(struct lister *l, struct machine_code *code,
			     const struct frame_cost **next)
{
	const struct frame_cost *cost = *next, *end = l->costs.items + l->costs.count;
	uint32_t module = cost->module;
	struct location location = l->symbolizer->locations.items[cost->location];
	SCOPED(drop_memory)
	char *inlined = !location.inlined
				? NULL
				: xstrdup(tables_text(l->symbolizer->tables,
						      homonyms_get(&l->symbolizer->homonyms,
								   location.definition)
							      ->symbol));
	struct annotation_line previous = { 0 };

	add_heading(l, &location, module);

	size_t first = l->out->lines.count;

	for (struct cursor c = cursor_of(code->bytes); c.left;) {
		size_t offset = code->bytes.size - c.left;
		struct insn_text insn = insn_format(code->machine, (struct bytes){ c.pos, c.left },
						    code->start + offset);
		struct annotation_line line = { .kind = LINE_INSTRUCTION,
						.addr = code->start + offset,
						.jumps_to = insn.is_jump ? insn.target : 0 };

		cursor_take(&c, insn.size, 1);
		for (; cost < end && cost->module == module &&
		       cost->addr + code->bias < line.addr + insn.size;
		     cost++) {
			weight_add(&line.self, cost->self);
			weight_add(&line.total, cost->total);
		}
		if (!locate(l, code, inlined, &line) && !line.total.samples)
			continue;
		if (line.file && (line.file != previous.file || line.number != previous.number))
			add_source_line(l, module, &line);
		line.text = describe(code, &insn);
		vec_push(&l->out->lines, line);
		l->out->address_width =
			MAX(l->out->address_width, (64 - __builtin_clzll(line.addr | 1) + 3) / 4);
		previous = line;
	}
	loops_draw(l->out->lines.items + first, l->out->lines.count - first);
	*next = cost;
}

static uint32_t function_of(const struct lister *l, const struct frame_cost *cost)
{
	return tables_frame(l->symbolizer->tables,
			    l->symbolizer->locations.items[cost->location].frame)
		->function;
}

static void add_all(struct lister *l)
{
	const struct frame_cost *end = l->costs.items + l->costs.count;

	for (const struct frame_cost *cost = l->costs.items, *first; cost < end;) {
		SCOPED(machine_code_release) struct machine_code code = { 0 };
		SCOPED(drop_error)
		struct error *err = machine_code_open(
			&code, l->symbolizer, l->symbolizer->locations.items[cost->location].frame);

		first = cost;
		if (!err && cost->addr + code.bias < code.start + code.bytes.size)
			add_instructions(l, &code, &cost);
		if (err && !string_vec_contains(&l->out->caveats, err->message))
			vec_push(&l->out->caveats, xstrdup(err->message));
		/* The rest of a function that is not to be had would fail alike. */
		for (bool has_failed = cost == first;
		     has_failed && cost < end && function_of(l, cost) == function_of(l, first);
		     cost++) {
			weight_add(&l->unknown.self, cost->self);
			weight_add(&l->unknown.total, cost->total);
		}
	}
}

void listing_init(struct annotation *annotation, struct symbolizer *symbolizer,
		  const struct slice *slice, uint32_t function, uint32_t dso)
{
	struct lister l = { .out = annotation,
			    .symbolizer = symbolizer,
			    .unknown.kind = LINE_UNKNOWN };

	*annotation = (struct annotation){ .is_listing = true };
	add_costs(&l, slice, function, dso);
	vec_sort(&l.costs, compare_costs);
	add_all(&l);
	if (l.unknown.total.samples) {
		l.unknown.text = xstrdup("(no instructions)");
		vec_push(&annotation->lines, l.unknown);
	}
	vec_for(source, &l.sources)
		source_file_release(source);
	vec_release(&l.sources);
	map_release(&l.source_by_path);
	vec_release(&l.costs);
}

void listing_init_best(struct annotation *annotation, struct symbolizer *symbolizer,
		       const struct slice *slice, uint32_t function, uint32_t dso)
{
	annotation_init(annotation, symbolizer, slice, function, dso);
	if (annotation->lines.count != 1 || annotation->lines.items[0].kind != LINE_UNKNOWN)
		return;

	SCOPED(annotation_release) struct annotation other;

	listing_init(&other, symbolizer, slice, function, dso);
	if (!other.address_width)
		return;

	struct annotation source = *annotation;

	/* A file could have had lines, whereas the kernel and the vDSO, named in brackets, could
	 * not. */
	vec_for(caveat, &source.caveats)
		if (*tables_text(symbolizer->tables, dso) != '[')
			vec_push(&other.caveats, xstrdup(*caveat));
	*annotation = other;
	other = source;
}

void listing_shorten(struct annotation *a)
{
	size_t count = a->lines.count, kept = 0, next_cost = 0, last_cost = SIZE_MAX, left_out = 0;

	if (!a->is_listing || count <= LONGEST_WHOLE_LISTING)
		return;
	for (size_t i = 0; i < count; i++) {
		struct annotation_line line = a->lines.items[i];

		while (next_cost < count &&
		       (next_cost < i || !a->lines.items[next_cost].total.samples))
			next_cost++;
		last_cost = next_cost == i ? i : last_cost;
		if (line.kind == LINE_FILE ||
		    (next_cost < count && next_cost - i <= LINES_AROUND) ||
		    (last_cost <= i && i - last_cost <= LINES_AROUND)) {
			a->lines.items[kept++] = line;
			left_out = 0;
			continue;
		}
		free(line.text);
		free(line.margin);
		if (!left_out++)
			a->lines.items[kept++] = (struct annotation_line){ .kind = LINE_GAP,
									   .text = xstrdup("...") };
	}
	a->lines.count = kept;
}

void listing_format_line(struct buffer *out, const struct annotation *a,
			 const struct annotation_line *line)
{
	if (line->kind == LINE_INSTRUCTION)
		buffer_printf(out, "%*" PRIx64 ": %s   %s", a->address_width, line->addr,
			      line->margin, line->text);
	else if (line->kind == LINE_SOURCE)
		buffer_printf(out, "%*s  %s %s", a->address_width, "", line->margin, line->text);
	else
		buffer_add_text(out, line->text);
}
