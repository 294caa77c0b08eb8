#include "cmd/print/annotation.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/asm/listing.h"

static void add_share(struct buffer *out, struct weight part, uint64_t whole)
{
	if (part.samples)
		buffer_printf(out, "%6.2f%% ", percent_of(part.period, whole));
	else
		buffer_printf(out, "%8s", "");
}

static void add_line(struct buffer *out, const struct annotation *a,
		     const struct annotation_line *line, uint64_t whole)
{
	add_share(out, line->self, whole);
	add_share(out, line->total, whole);
	if (a->is_listing)
		listing_format_line(out, a, line);
	else if (line->kind == LINE_SOURCE)
		buffer_printf(out, "%6u%s%s", line->number, *line->text ? "  " : "", line->text);
	else
		buffer_printf(out, "%8s%s", "", line->text);
}

void print_annotation_text(FILE *out, const struct annotation *a, const struct section *section,
			   const struct row *row, size_t width)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, fitted = { 0 };
	uint64_t whole = section->slice.weight.period;

	format_cell(&text, &section->grouping, row, ANNOTATION_FUNCTION_KEY);
	buffer_add_text(&text, " in ");
	format_cell(&text, &section->grouping, row, ANNOTATION_MODULE_KEY);
	fprintf(out, "# %s: %.2f%% self, %.2f%% total\n", buffer_text(&text),
		percent_of(a->self.period, whole), percent_of(a->total.period, whole));
	vec_for(line, &a->lines) {
		if (line->kind == LINE_FILE) {
			fprintf(out, "\n%7s %7s %6s  %s\n", "Self", "Total",
				a->is_listing ? "Address" : "Line", line->text);
			continue;
		}
		text.size = fitted.size = 0;
		add_line(&text, a, line, whole);
		text_fit(&fitted, buffer_text(&text), width ?: SIZE_MAX);
		fprintf(out, "%s\n", buffer_text(&fitted));
	}
}

static void json_costs(struct json *json, struct weight self, struct weight total)
{
	json_uint(json_key(json, "samples"), self.samples);
	json_uint(json_key(json, "self"), self.period);
	json_uint(json_key(json, "total"), total.period);
}

static void json_line(struct json *json, const struct tables *tables,
		      const struct annotation_line *line)
{
	json_open(json, '{');
	if (line->kind == LINE_INSTRUCTION)
		json_hex(json_key(json, "address"), line->addr);
	json_string(json_key(json, "text"), line->text);
	json_costs(json, line->self, line->total);
	json_string(json_key(json, "file"), line->file ? tables_text(tables, line->file) : NULL);
	if (line->file)
		json_uint(json_key(json, "line"), line->number);
	else
		json_null(json_key(json, "line"));
	json_close(json, '}');
}

void print_annotation_json(FILE *out, const struct annotation *a, const struct section *section,
			   const struct row *row)
{
	SCOPED(json_release) struct json json = { 0 };
	struct value function = grouping_value(&section->grouping, row, ANNOTATION_FUNCTION_KEY),
		     module = grouping_value(&section->grouping, row, ANNOTATION_MODULE_KEY);

	json_open(&json, '{');
	json_uint(json_key(&json, "version"), 1);
	json_value(json_key(&json, "function"), section->tables, &function);
	json_value(json_key(&json, "module"), section->tables, &module);
	json_string(json_key(&json, "event"), section->event->name);
	json_costs(&json, a->self, a->total);
	json_open(json_key(&json, a->is_listing ? "instructions" : "lines"), '[');
	vec_for(line, &a->lines)
		if (line->kind == (a->is_listing ? LINE_INSTRUCTION : LINE_SOURCE))
			json_line(&json, section->tables, line);
	json_close(&json, ']');
	json_end_with_warnings(&json, &a->caveats, out);
}
