#include "cmd/print/slowest.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

enum {
	SPARE_SPANS = 1024,
	MAX_CALLERS = 8,
	MAX_PARTS = 4,
	LEAST_PART = 50, /* a part that is this many times shorter than its span is not printed */
};

static int compare_slowest(const void *left, const void *right)
{
	const struct slow_span *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->end_ns, b->end_ns);
}

void slowest_finish(slow_spans *spans, size_t wanted)
{
	vec_sort(spans, compare_slowest);
	spans->count = MIN(spans->count, wanted);
}

void slowest_offer(slow_spans *spans, size_t wanted, const struct sample *sample, uint64_t task)
{
	vec_push(spans,
		 (struct slow_span){ sample->period, sample->time_ns, task, sample->context });
	if (spans->count / 2 > wanted && spans->count > SPARE_SPANS)
		slowest_finish(spans, wanted);
}

static uint64_t start_of(const struct slow_span *span)
{
	return span->end_ns - MIN(span->ns, span->end_ns);
}

static void print_escaped(FILE *out, const struct buffer *raw)
{
	SCOPED(buffer_release) struct buffer line = { 0 };

	text_escape(&line, buffer_bytes(raw));
	fprintf(out, "%s\n", buffer_text(&line));
}

static void print_callers(FILE *out, struct symbolizer *symbolizer, uint32_t stack)
{
	SCOPED(drop_vec) id_vec locations = { 0 };
	SCOPED(buffer_release) struct buffer line = { 0 };

	symbolizer_stack(symbolizer, stack, &locations);
	for (size_t i = 1; i < MIN(locations.count, MAX_CALLERS + 1); i++, line.size = 0) {
		buffer_printf(
			&line, "%23s<- %s", "",
			tables_text(symbolizer->tables,
				    symbolizer->locations.items[locations.items[i]].function));
		print_escaped(out, &line);
	}
}

static void print_parts(FILE *out, const struct slow_span *span, struct breakdown *breakdown)
{
	const struct tables *tables = breakdown->selection->symbolizer->tables;
	SCOPED(buffer_release) struct buffer line = { 0 };
	SCOPED(drop_vec) span_parts parts = { 0 };

	breakdown_of(breakdown, span->task, start_of(span), span->end_ns, &parts);
	for (size_t i = 0;
	     i < MIN(parts.count, MAX_PARTS) && parts.items[i].ns >= span->ns / LEAST_PART;
	     i++, line.size = 0) {
		const struct span_part *part = &parts.items[i];

		buffer_printf(&line, "%32s  %s%s%s in %s", format_duration(part->ns).text,
			      part->wait ? tables_text(tables, part->wait) : "on CPU",
			      part->lock ? " " : "", tables_text(tables, part->lock),
			      tables_text(tables, part->function));
		print_escaped(out, &line);
	}
}

static void json_parts(struct json *json, const struct slow_span *span, struct breakdown *breakdown)
{
	const struct tables *tables = breakdown->selection->symbolizer->tables;
	SCOPED(drop_vec) span_parts parts = { 0 };

	breakdown_of(breakdown, span->task, start_of(span), span->end_ns, &parts);
	json_open(json_key(json, "parts"), '[');
	vec_for(part, &parts) {
		json_open(json, '{');
		json_uint(json_key(json, "ns"), part->ns);
		json_bytes(json_key(json, "function"), tables_string(tables, part->function));
		json_string(json_key(json, "wait"),
			    part->wait ? tables_text(tables, part->wait) : NULL);
		json_string(json_key(json, "lock"),
			    part->lock ? tables_text(tables, part->lock) : NULL);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void print_slowest(FILE *out, const slow_spans *spans, const struct profile *profile,
		   struct symbolizer *symbolizer, struct breakdown *breakdown)
{
	const struct tables *tables = symbolizer->tables;
	SCOPED(buffer_release) struct buffer line = { 0 };

	if (spans->count)
		fprintf(out, "\n%9s %11s  %s\n", "Slowest", "Start", "Thread and labels");
	vec_for(span, spans) {
		const struct thread_name *thread = tables_thread(tables, span->context.thread);
		struct values labels = tables_set(tables, span->context.labels);
		uint64_t since_ns = start_of(span) - MIN(profile->start_ns, start_of(span));

		line.size = 0;
		buffer_printf(&line, "%9s %+10.6fs  %u %s ", format_duration(span->ns).text,
			      (double)since_ns / NS_PER_S, thread->tid,
			      tables_text(tables, thread->comm));
		for (size_t i = 0; i < labels.count; i++) {
			buffer_printf(&line, " %s=", tables_text(tables, labels.items[i].key));
			value_format(&line, tables, &labels.items[i]);
		}
		print_escaped(out, &line);
		if (span->context.stack_end != STACK_NOT_RECORDED)
			print_callers(out, symbolizer, span->context.stack);
		if (breakdown)
			print_parts(out, span, breakdown);
	}
}

void json_slowest(struct json *json, const slow_spans *spans, struct symbolizer *symbolizer,
		  struct breakdown *breakdown)
{
	const struct tables *tables = symbolizer->tables;
	SCOPED(drop_vec) id_vec locations = { 0 };

	json_open(json, '[');
	vec_for(span, spans) {
		const struct thread_name *thread = tables_thread(tables, span->context.thread);

		json_open(json, '{');
		json_uint(json_key(json, "start_ns"), start_of(span));
		json_uint(json_key(json, "duration_ns"), span->ns);
		json_uint(json_key(json, "pid"), thread->pid);
		json_uint(json_key(json, "tid"), thread->tid);
		json_bytes(json_key(json, "comm"), tables_string(tables, thread->comm));
		json_open(json_key(json, "labels"), '{');
		json_set_members(json, tables, span->context.labels);
		json_close(json, '}');
		json_open(json_key(json, "functions"), '[');
		symbolizer_stack(symbolizer, span->context.stack, &locations);
		vec_for(location, &locations)
			json_bytes(json,
				   tables_string(tables,
						 symbolizer->locations.items[*location].function));
		json_close(json, ']');
		if (breakdown)
			json_parts(json, span, breakdown);
		json_close(json, '}');
	}
	json_close(json, ']');
}
