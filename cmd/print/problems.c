#include "cmd/print/problems.h"

#include "lib/analysis/api/api.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/json.h"
#include "lib/profile/waits.h"
#include "lib/symbol/short_name.h"

enum {
	MAX_SHOWN = 30,
	MAX_CALLERS = 6,
	WIDEST_NAME = 60
};

void problems_add(struct problems *p, const struct profile *profile, const struct sample *sample)
{
	uint64_t key = pair_key(sample->context.labels, sample->context.stack);

	if (strcmp(profile->events.items[sample->context.event].name, API_PROBLEM_EVENT) != 0)
		return;
	if (!map_get(&p->positions, key)) {
		vec_push(&p->list, (struct problem){ sample->context, 0 });
		map_put(&p->positions, key, p->list.count);
	}
	vec_at(&p->list, map_get(&p->positions, key) - 1)->count++;
}

void problems_release(struct problems *p)
{
	vec_release(&p->list);
	map_release(&p->positions);
}

static void add_label(struct buffer *out, const struct tables *tables, uint32_t labels,
		      const char *key)
{
	const struct value *value = tables_find_value(tables, labels, key);

	if (value && value->kind == VALUE_TEXT)
		text_escape(out, tables_string(tables, value->bits));
}

static void print_problem(FILE *out, const struct problem *problem, struct symbolizer *symbolizer)
{
	const struct tables *tables = symbolizer->tables;
	SCOPED(buffer_release) struct buffer text = { 0 }, name = { 0 };
	SCOPED(drop_vec) id_vec locations = { 0 };

	add_label(&text, tables, problem->context.labels, "call");
	buffer_add_text(&text, ": ");
	add_label(&text, tables, problem->context.labels, "problem");
	symbolizer_stack(symbolizer, problem->context.stack, &locations);
	for (size_t i = 1; i < MIN(locations.count, (size_t)MAX_CALLERS + 1); i++, name.size = 0) {
		const struct location *at = &symbolizer->locations.items[locations.items[i]];

		text_escape(&name, tables_string(tables, at->function));
		buffer_printf(&text, "\n%13s<- ", "");
		short_name(&text, buffer_text(&name), WIDEST_NAME);
		if (!at->line)
			continue;
		buffer_add_text(&text, "  ");
		text_escape(&text, bytes_of(path_base(tables_text(tables, at->file))));
		buffer_printf(&text, ":%u", at->line);
	}
	fprintf(out, "%9s  %s\n", format_count(problem->count).text, buffer_text(&text));
}

void print_problems(FILE *out, const struct problems *p, struct symbolizer *symbolizer)
{
	if (p->list.count)
		fputs("\n    Times  Problem\n", out);
	for (size_t i = 0; i < MIN(p->list.count, (size_t)MAX_SHOWN); i++)
		print_problem(out, &p->list.items[i], symbolizer);
	if (p->list.count > MAX_SHOWN)
		fprintf(out, "# %zu more; --format json has all.\n", p->list.count - MAX_SHOWN);
}

void json_problems(struct json *json, const struct problems *p, const struct profile *profile,
		   struct symbolizer *symbolizer)
{
	SCOPED(sample_printer_release) struct sample_printer printer;

	sample_printer_init(&printer, profile, symbolizer, false);
	if (!p->list.count)
		return;
	printer.json = *json;
	json_open(json_key(&printer.json, "problems"), '[');
	vec_for(problem, &p->list) {
		json_open(&printer.json, '{');
		json_uint(json_key(&printer.json, "count"), problem->count);
		json_open(json_key(&printer.json, "labels"), '{');
		json_set_members(&printer.json, &profile->tables, problem->context.labels);
		json_close(&printer.json, '}');
		json_stack_members(&printer, problem->context.stack, problem->context.stack_end);
		json_close(&printer.json, '}');
	}
	json_close(&printer.json, ']');
	*json = printer.json;
	printer.json = (struct json){ 0 };
}
