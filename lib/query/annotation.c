#include "lib/query/annotation.h"

#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/query/source_file.h"

enum {
	LINES_AROUND = 8,
};

struct line_cost {
	uint32_t file, number, module;
	uint32_t last_bucket; /* so that recursion counts once */
	struct weight self, total;
	uint64_t file_period;
};

struct annotator {
	struct annotation *out;
	struct symbolizer *symbolizer;
	VEC(struct line_cost) costs;
	struct map cost_by_line; /* position + 1 */
};

static struct line_cost *cost_of(struct annotator *a, const struct location *location)
{
	uint64_t key = pair_key(location->file, location->line),
		 known = map_get(&a->cost_by_line, key);

	if (known)
		return &a->costs.items[known - 1];
	vec_push(&a->costs,
		 (struct line_cost){
			 .file = location->file,
			 .number = location->line,
			 .module = tables_frame_function(a->symbolizer->tables, location->frame)
					   ->module,
		 });
	map_put(&a->cost_by_line, key, a->costs.count);
	return &vec_last(&a->costs);
}

static void add_costs(struct annotator *a, const struct slice *slice, uint32_t function,
		      uint32_t dso)
{
	SCOPED(drop_vec) id_vec locations = { 0 };

	vec_for(bucket, &slice->buckets) {
		struct weight weight = slice->aggregate->weights.items[*bucket];
		bool is_on_stack = false;

		symbolizer_stack(a->symbolizer, aggregate_context(slice->aggregate, *bucket)->stack,
				 &locations);
		for (size_t i = 0; i < locations.count; i++) {
			const struct location *location =
				&a->symbolizer->locations.items[locations.items[i]];

			if (location->function != function || (dso && location->dso != dso))
				continue;

			struct line_cost *cost = cost_of(a, location);

			if (cost->last_bucket != *bucket)
				weight_add(&cost->total, weight);
			cost->last_bucket = *bucket;
			is_on_stack = true;
			if (!i) {
				weight_add(&cost->self, weight);
				weight_add(&a->out->self, weight);
			}
		}
		if (is_on_stack)
			weight_add(&a->out->total, weight);
	}
}

static int compare_costs(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	int by_file = COMPARE(b->file_period, a->file_period) ?: COMPARE(a->file, b->file);

	return by_file ?: COMPARE(a->number, b->number);
}

/* The heaviest file first, and in each file by line. */
static void sort_costs(struct annotator *a)
{
	SCOPED(map_release) struct map periods = { 0 };

	vec_for(cost, &a->costs)
		map_put(&periods, cost->file,
			map_get(&periods, cost->file) + (cost->total.period ?: 1));
	vec_for(cost, &a->costs)
		cost->file_period = map_get(&periods, cost->file);
	vec_sort(&a->costs, compare_costs);
}

static struct annotation_line *add_line(struct annotator *a, const struct source_file *source,
					uint32_t file, uint32_t number)
{
	vec_push(&a->out->lines, (struct annotation_line){
					 .kind = LINE_SOURCE,
					 .file = file,
					 .number = number,
					 .text = source_file_line(source, number),
				 });
	return &vec_last(&a->out->lines);
}

static void add_text_line(struct annotator *a, struct annotation_line line, const char *text)
{
	SCOPED(buffer_release) struct buffer safe = { 0 };

	text_escape(&safe, bytes_of(text));
	line.text = xstrdup(buffer_text(&safe));
	vec_push(&a->out->lines, line);
}

static void add_file(struct annotator *a, const struct line_cost *first,
		     const struct line_cost *end)
{
	SCOPED(source_file_release) struct source_file source = { 0 };
	uint64_t next = 1;

	add_text_line(a, (struct annotation_line){ .kind = LINE_FILE, .file = first->file },
		      tables_text(a->symbolizer->tables, first->file));
	source_file_open(&source, a->symbolizer, first->file, first->module, &a->out->caveats);
	for (const struct line_cost *cost = first; cost < end; cost++) {
		uint32_t around = cost->number <= source.lines.count ? LINES_AROUND : 0;
		uint64_t from = MAX(next, cost->number - MIN(cost->number, around));
		uint64_t until = MIN((uint64_t)cost->number + around, source.lines.count);

		if (from > next && cost != first && around)
			add_text_line(a,
				      (struct annotation_line){ .kind = LINE_GAP,
								.file = cost->file,
								.number = next },
				      "...");
		for (next = from; next < cost->number; next++)
			add_line(a, &source, cost->file, next);

		struct annotation_line *line = add_line(a, &source, cost->file, next++);

		line->self = cost->self;
		line->total = cost->total;
		for (; next <= until && (cost + 1 == end || next < cost[1].number); next++)
			add_line(a, &source, cost->file, next);
	}
}

static void add_unknown(struct annotator *a, const struct line_cost *cost)
{
	const struct tables *tables = a->symbolizer->tables;
	const struct module *module = tables_module(tables, cost->module);
	const struct object *object = symbolizer_object(a->symbolizer, cost->module);
	const char *path = tables_text(tables, module->path);

	add_text_line(a,
		      (struct annotation_line){
			      .kind = LINE_UNKNOWN, .self = cost->self, .total = cost->total },
		      "(no line information)");
	if (module_is_managed(module))
		return;
	if (module->kind == MODULE_KERNEL)
		vec_push(
			&a->out->caveats,
			xasprintf(
				"no source lines for code in %s; for its instructions, name its vmlinux with -k, or %s where /proc/kcore exists",
				path, geteuid() ? "use sudo" : "annotate"));
	else if (module->kind != MODULE_FILE)
		vec_push(
			&a->out->caveats,
			xasprintf(
				"no source lines for code in %s, which has no ELF file with debug info; annotate its callers instead",
				path));
	else if (object && object->problem)
		vec_push(
			&a->out->caveats,
			xasprintf(
				"'%s' %s; restore the build that was profiled to see its source lines",
				path, object_problem_text(object->problem)));
	else if (a->costs.count == 1)
		vec_push(
			&a->out->caveats,
			xasprintf(
				"%s has no line information for this function; build it with -g, or install its debug symbols",
				path_base(path)));
}

void annotation_init(struct annotation *annotation, struct symbolizer *symbolizer,
		     const struct slice *slice, uint32_t function, uint32_t dso)
{
	struct annotator a = { .out = annotation, .symbolizer = symbolizer };

	*annotation = (struct annotation){ 0 };
	add_costs(&a, slice, function, dso);
	sort_costs(&a);
	for (size_t first = 0, end; first < a.costs.count; first = end) {
		const struct line_cost *costs = a.costs.items;

		for (end = first; end < a.costs.count && costs[end].file == costs[first].file;)
			end++;
		if (costs[first].file)
			add_file(&a, costs + first, costs + end);
		else
			add_unknown(&a, costs + first);
	}
	vec_release(&a.costs);
	map_release(&a.cost_by_line);
}

void annotation_release(struct annotation *annotation)
{
	vec_for(line, &annotation->lines) {
		free(line->text);
		free(line->margin);
	}
	vec_release(&annotation->lines);
	string_vec_release(&annotation->caveats);
}
