#include "lib/export/perfetto_events.h"

#include "lib/profile/json.h"

#include <inttypes.h>

#define STACK_CATEGORY "stack"
#define SPAN_CATEGORY "span"

static struct tables *tables_of(const struct perfetto_writer *w)
{
	return w->job->symbolizer->tables;
}

void perfetto_start(struct perfetto_writer *w, struct shaper *shaper, FILE *out)
{
	*w = (struct perfetto_writer){ .job = shaper->job, .shaper = shaper, .out = out };
	json_open(&w->json, '{');
	json_open(json_key(&w->json, "traceEvents"), '[');
}

void perfetto_finish(struct perfetto_writer *w)
{
	json_close(&w->json, ']');
	json_close(&w->json, '}');
	json_end_line(&w->json, w->out);
	json_release(&w->json);
}

static struct json *open_event(struct perfetto_writer *w, struct perfetto_point at,
			       const char *phase, const char *category, struct bytes name)
{
	struct json *json = &w->json;

	json_open(json, '{');
	buffer_printf(&json->text,
		      "\"ph\":\"%s\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u",
		      phase, category, at.pid, at.tid, at.time_ns / 1000,
		      (unsigned int)(at.time_ns % 1000));
	json->after_value = true;
	json_bytes(json_key(json, "name"), name);
	return json;
}

static void close_event(struct perfetto_writer *w)
{
	json_close(&w->json, '}');
	buffer_add_byte(&w->json.text, '\n');
	json_flush(&w->json, w->out);
}

static void add_set(struct perfetto_writer *w, const char *key, uint32_t set)
{
	if (!set)
		return;
	json_open(json_key(&w->json, key), '{');
	json_set_members(&w->json, tables_of(w), set);
	json_close(&w->json, '}');
}

static void add_labels(struct perfetto_writer *w, const struct sample_context *context)
{
	add_set(w, "labels", context->labels);
	if (context->labels_state != LABELS_COMPLETE)
		json_string(json_key(&w->json, "labels_state"),
			    labels_state_name(context->labels_state));
}

static void add_details(struct perfetto_writer *w, const struct timed_sample *sample)
{
	const shown_stack *stack = shaper_stack(w->shaper, sample->bucket);
	struct json *json = &w->json;

	json_open(json_key(json, "args"), '{');
	json_uint(json_key(json, "period"), sample->period);
	add_set(w, "arguments", sample->arguments);
	add_labels(w, export_context(w->job, sample->bucket));
	json_open(json_key(json, "stack"), '[');
	vec_for(shown, stack)
		json_bytes(json, tables_string(tables_of(w), shown->name));
	json_close(json, ']');
	json_close(json, '}');
}

void perfetto_begin_level(struct perfetto_writer *w, struct perfetto_point at, uint32_t name,
			  const struct sample_context *context)
{
	struct json *json =
		open_event(w, at, "B", STACK_CATEGORY, tables_string(tables_of(w), name));

	if (context) {
		json_open(json_key(json, "args"), '{');
		add_labels(w, context);
		json_close(json, '}');
	}
	close_event(w);
}

void perfetto_end_level(struct perfetto_writer *w, struct perfetto_point at, uint32_t name,
			struct weight weight)
{
	struct json *json =
		open_event(w, at, "E", STACK_CATEGORY, tables_string(tables_of(w), name));

	json_open(json_key(json, "args"), '{');
	json_uint(json_key(json, "samples"), weight.samples);
	json_uint(json_key(json, "period"), weight.period);
	json_close(json, '}');
	close_event(w);
}

/* The span's "span" label, which names the function if the event times several; else the event. */
static struct bytes span_name(const struct perfetto_writer *w, const struct timed_sample *span)
{
	const struct tables *tables = tables_of(w);
	const struct sample_context *context = export_context(w->job, span->bucket);
	const struct value *name = values_find(tables_set(tables, context->labels),
					       interner_find(&tables->strings, bytes_of("span")));

	return name && name->kind == VALUE_TEXT
		       ? tables_string(tables, name->bits)
		       : bytes_of(export_event(w->job, context->event)->name);
}

void perfetto_begin_span(struct perfetto_writer *w, struct perfetto_point at,
			 const struct timed_sample *span)
{
	open_event(w, at, "B", SPAN_CATEGORY, span_name(w, span));
	add_details(w, span);
	close_event(w);
}

void perfetto_end_span(struct perfetto_writer *w, struct perfetto_point at,
		       const struct timed_sample *span)
{
	open_event(w, at, "E", SPAN_CATEGORY, span_name(w, span));
	close_event(w);
}

void perfetto_add_span_apart(struct perfetto_writer *w, struct perfetto_point at,
			     const struct timed_sample *span)
{
	struct bytes name = span_name(w, span);
	uint64_t id = span - w->job->samples.items + 1;

	json_hex(json_key(open_event(w, at, "b", SPAN_CATEGORY, name), "id"), id);
	add_details(w, span);
	close_event(w);
	at.time_ns = span->time_ns;
	json_hex(json_key(open_event(w, at, "e", SPAN_CATEGORY, name), "id"), id);
	close_event(w);
}

void perfetto_add_instant(struct perfetto_writer *w, struct perfetto_point at,
			  const struct timed_sample *sample)
{
	const struct profile_event *event =
		export_event(w->job, export_context(w->job, sample->bucket)->event);

	open_event(w, at, "i", event->kind == PROFILE_COUNTER ? "sample" : "marker",
		   bytes_of(event->name));
	json_string(json_key(&w->json, "s"), "t");
	add_details(w, sample);
	close_event(w);
}

static void add_name(struct perfetto_writer *w, struct perfetto_point at, const char *what,
		     struct bytes name)
{
	struct json *json = open_event(w, at, "M", "__metadata", bytes_of(what));

	json_open(json_key(json, "args"), '{');
	json_bytes(json_key(json, "name"), name);
	json_close(json, '}');
	close_event(w);
}

void perfetto_name_thread(struct perfetto_writer *w, uint32_t pid, uint32_t tid, struct bytes name)
{
	struct perfetto_point at = { .pid = pid, .tid = tid };

	add_name(w, at, "thread_name", name);
	if (tid == pid)
		add_name(w, at, "process_name", name);
}
