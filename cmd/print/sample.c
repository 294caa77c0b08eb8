#include "cmd/print/sample.h"

#include "cmd/options.h"
#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/fieldset.h"
#include "lib/record/trace_format.h"

#include <inttypes.h>

struct error *sample_fields_parse(const char *text, unsigned int *fields)
{
	SCOPED(string_vec_release) string_vec names = { 0 }, words = { 0 };
	int choice;

	string_vec_split(&names, SAMPLE_FIELD_NAMES, " ");
	vec_push(&names, NULL);
	string_vec_split(&words, text, ", ");
	if (*text != '+' && *text != '-')
		*fields = 0;
	vec_for(word, &words) {
		TRY(option_choose("field", *word + strspn(*word, "+-"),
				  (const char *const *)names.items, &choice));
		*fields = **word == '-' ? *fields & ~(1U << choice) : *fields | 1U << choice;
	}
	return *fields ? NULL : error_new(ERROR_USAGE, "-F leaves nothing to print; name a field");
}

void sample_printer_init(struct sample_printer *p, const struct profile *profile,
			 struct symbolizer *symbolizer, bool shows_origin)
{
	*p = (struct sample_printer){ .profile = profile,
				      .symbolizer = symbolizer,
				      .shows_origin = shows_origin,
				      .shown = USUAL_SAMPLE_FIELDS };
}

void sample_printer_release(struct sample_printer *p)
{
	json_release(&p->json);
	buffer_release(&p->text);
	buffer_release(&p->scratch);
	vec_release(&p->locations);
	vec_for(format, &p->formats)
		trace_format_free(*format);
	vec_release(&p->formats);
	vec_release(&p->fields);
	interner_release(&p->formatted);
	vec_release(&p->formatted_by_location);
}

/* The parsed tracefs format of the sample's event, or NULL if that is not a kernel tracepoint. */
static struct trace_format *format_of(struct sample_printer *p, const struct sample *sample)
{
	struct trace_format **format = vec_at(&p->formats, sample->context.event);

	if (!sample->payload.size)
		return NULL;
	return *format = *format
				 ?: trace_format_parse(
					    p->profile->events.items[sample->context.event].format);
}

/* Returns the id of the value set that holds a probe's arguments or a tracepoint's fields. */
static uint32_t arguments_of(struct sample_printer *p, const struct sample *sample)
{
	if (!format_of(p, sample))
		return sample->arguments;
	p->fields.count = 0;
	trace_format_decode(format_of(p, sample), sample->payload, &p->fields);
	return fieldset_add_arguments(p->symbolizer->tables, &p->fields);
}

typedef void location_formatter(struct buffer *out, const struct sample_printer *p,
				const struct location *location);

static void add_stack(struct sample_printer *p, struct buffer *out, uint32_t stack,
		      location_formatter *format, const char *separator)
{
	symbolizer_stack(p->symbolizer, stack, &p->locations);
	vec_for(location, &p->locations) {
		uint32_t *known = vec_at(&p->formatted_by_location, *location);

		if (!*known) {
			p->scratch.size = 0;
			format(&p->scratch, p, &p->symbolizer->locations.items[*location]);
			*known = interner_add(&p->formatted, buffer_bytes(&p->scratch));
		}

		struct bytes text = interner_get(&p->formatted, *known);

		if (location != p->locations.items)
			buffer_add_text(out, separator);
		buffer_add(out, text.data, text.size);
	}
}

static void add_module(struct buffer *out, const struct tables *tables,
		       const struct location *location)
{
	const struct module *module = tables_frame_module(tables, location->frame);
	bool is_managed = module_is_managed(module);

	buffer_add_text(out, " (");
	text_escape(out, location->inlined && !is_managed ? bytes_of("inlined")
							  : tables_string(tables, module->path));
	if (is_managed && location->line)
		buffer_printf(out, ":%u", location->line);
	buffer_add_text(out, is_managed && location->inlined ? ", inlined)" : ")");
}

static void format_location_text(struct buffer *out, const struct sample_printer *p,
				 const struct location *location)
{
	const struct tables *tables = p->symbolizer->tables;

	buffer_add_byte(out, '\t');
	if (p->shown & SHOWS_IP)
		buffer_printf(out, "%16" PRIx64, tables_frame_address(tables, location->frame));
	if (p->shown & SHOWS_SYM) {
		buffer_add_byte(out, ' ');
		text_escape(out, location->named ? tables_string(tables, location->function)
						 : bytes_of("[unknown]"));
		if ((p->shown & SHOWS_SYMOFF) && location->named &&
		    !module_is_managed(tables_frame_module(tables, location->frame)))
			buffer_printf(out, "+0x%x",
				      native_frame_offset(tables_frame(tables, location->frame)));
	}
	if (p->shown & SHOWS_DSO)
		add_module(out, tables, location);
	if ((p->shown & SHOWS_SRCLINE) && location->file) {
		buffer_add_text(out, "\n  ");
		text_escape(out, tables_string(tables, location->file));
		buffer_printf(out, ":%u", location->line);
	}
	buffer_add_byte(out, '\n');
}

static void add_values_text(struct sample_printer *p, uint32_t set)
{
	const struct tables *tables = &p->profile->tables;
	struct values values = tables_set(tables, set);

	for (const struct value *v = values.items; v < values.items + values.count; v++) {
		const char *quote = v->kind == VALUE_TEXT ? "\"" : "";

		p->scratch.size = 0;
		buffer_printf(&p->scratch, " %s=%s%s", tables_text(tables, v->key),
			      v->kind == VALUE_NULL ? "(unreadable)" : "", quote);
		value_format(&p->scratch, tables, v);
		buffer_add_text(&p->scratch, quote);
		text_escape(&p->text, buffer_bytes(&p->scratch));
	}
}

/*
 * The layout of `perf script` has no fields for the origin, the labels or an incomplete stack. They
 * go in "#" comments, which tools that parse that layout skip.
 */
static void add_comments(struct sample_printer *p, const struct sample_context *context)
{
	const struct tables *tables = &p->profile->tables;
	const struct thread_name *thread = tables_thread(tables, context->thread);

	if (p->shows_origin) {
		buffer_add_text(&p->text, "# from ");
		text_escape(&p->text, tables_string(tables, thread->file));
		buffer_add_text(&p->text, thread->host ? " on " : "");
		text_escape(&p->text, tables_string(tables, thread->host));
		buffer_add_byte(&p->text, '\n');
	}
	if (context->labels || context->labels_state != LABELS_COMPLETE) {
		buffer_add_text(&p->text, "# labels");
		if (context->labels_state != LABELS_COMPLETE)
			buffer_printf(&p->text, " (%s)", labels_state_name(context->labels_state));
		buffer_add_byte(&p->text, ':');
		add_values_text(p, context->labels);
		buffer_add_byte(&p->text, '\n');
	}
	if (context->stack_end != STACK_COMPLETE && context->stack_end != STACK_NOT_RECORDED)
		buffer_printf(&p->text, "# stack is not whole: %s\n",
			      stack_end_name(context->stack_end));
}

/* A line that starts with a space or # would be taken for a frame or a comment. */
static void add_comm(struct buffer *out, const char *comm)
{
	if (*comm == ' ' || *comm == '#')
		buffer_printf(out, "\\x%02x", *comm++);
	else if (!*comm)
		buffer_add_text(out, "[unknown]");
	text_escape(out, bytes_of(comm));
}

/* Each field is followed by a space. */
static void add_heading(struct sample_printer *p, const struct sample *sample)
{
	const struct tables *tables = &p->profile->tables;
	const struct sample_context *context = &sample->context;
	const struct thread_name *thread = tables_thread(tables, context->thread);

	if (p->shown & SHOWS_COMM) {
		add_comm(&p->text, tables_text(tables, thread->comm));
		buffer_add_byte(&p->text, ' ');
	}
	if ((p->shown & SHOWS_PID) && (p->shown & SHOWS_TID))
		buffer_printf(&p->text, "%6u/%-6u ", thread->pid, thread->tid);
	else if (p->shown & (SHOWS_PID | SHOWS_TID))
		buffer_printf(&p->text, "%6u ", p->shown & SHOWS_PID ? thread->pid : thread->tid);
	if ((p->shown & SHOWS_CPU) && context->cpu != CPU_UNKNOWN)
		buffer_printf(&p->text, "[%03u] ", context->cpu);
	if (p->shown & SHOWS_TIME)
		buffer_printf(&p->text, "%5" PRIu64 ".%06" PRIu64 ": ", sample->time_ns / NS_PER_S,
			      sample->time_ns % NS_PER_S / 1000);
	if (p->shown & SHOWS_PERIOD)
		buffer_printf(&p->text, "%10" PRIu64 " ", sample->period);
	if (p->shown & SHOWS_EVENT) {
		text_escape(&p->text, bytes_of(p->profile->events.items[context->event].name));
		buffer_add_text(&p->text, ": ");
	}
	if (p->shown & SHOWS_ADDR) {
		const struct value *addr =
			values_find(tables_set(tables, context->labels),
				    interner_find(&tables->strings, bytes_of(DATA_ADDRESS_LABEL)));

		buffer_printf(&p->text, "%16" PRIx64 " ",
			      addr && addr->kind == VALUE_HEX ? addr->bits : 0);
	}
}

static void add_trace(struct sample_printer *p, const struct sample *sample)
{
	p->scratch.size = 0;
	buffer_add_byte(&p->scratch, ' ');
	if (format_of(p, sample) &&
	    trace_format_print(format_of(p, sample), sample->payload, &p->scratch))
		text_escape(&p->text, buffer_bytes(&p->scratch));
	else
		add_values_text(p, arguments_of(p, sample));
}

void print_sample_text(struct sample_printer *p, const struct sample *sample, FILE *out)
{
	p->text.size = 0;
	if (p->shown & SHOWS_LABELS)
		add_comments(p, &sample->context);

	size_t start = p->text.size;

	add_heading(p, sample);
	p->text.size -= p->text.size > start;
	if (p->shown & SHOWS_TRACE)
		add_trace(p, sample);
	buffer_add_byte(&p->text, '\n');
	if (p->shown & SHOWS_FRAMES) {
		add_stack(p, &p->text, sample->context.stack, format_location_text, "");
		buffer_add_byte(&p->text, '\n');
	}
	fwrite(p->text.data, 1, p->text.size, out);
}

static void format_location_json(struct buffer *out, const struct sample_printer *p,
				 const struct location *location)
{
	struct symbolizer *symbolizer = p->symbolizer;
	const struct tables *tables = symbolizer->tables;
	const struct module *module = tables_frame_module(tables, location->frame);
	SCOPED(buffer_release) struct buffer hex = { 0 };
	SCOPED(json_release) struct json json = { 0 };

	json_open(&json, '{');
	json_string(json_key(&json, "function"),
		    location->named ? tables_text(tables, location->function) : NULL);
	json_string(json_key(&json, "kind"), symbolizer_frame_kind(symbolizer, location->frame));
	json_bytes(json_key(&json, "module"), tables_string(tables, module->path));
	buffer_add_hex(&hex, tables_string(tables, module->build_id));
	if (hex.size)
		json_bytes(json_key(&json, "build_id"), buffer_bytes(&hex));
	json_hex(json_key(&json, "address"), tables_frame_address(tables, location->frame));
	if (location->file) {
		json_bytes(json_key(&json, "file"), tables_string(tables, location->file));
		json_uint(json_key(&json, "line"), location->line);
	}
	json_bool(json_key(&json, "inlined"), location->inlined);
	json_close(&json, '}');
	buffer_add(out, json.text.data, json.text.size);
}

void json_stack_members(struct sample_printer *p, uint32_t stack, enum stack_end end)
{
	json_string(json_key(&p->json, "stack_end"), stack_end_name(end));
	json_open(json_key(&p->json, "stack"), '[');
	add_stack(p, &p->json.text, stack, format_location_json, ", ");
	json_close(&p->json, ']');
}

void print_sample_json(struct sample_printer *p, const struct sample *sample, FILE *out)
{
	const struct tables *tables = &p->profile->tables;
	const struct sample_context *context = &sample->context;
	const struct thread_name *thread = tables_thread(tables, context->thread);
	struct json *json = &p->json;

	json_open(json, '{');
	json_uint(json_key(json, "time_ns"), sample->time_ns);
	json_string(json_key(json, "event"), p->profile->events.items[context->event].name);
	json_uint(json_key(json, "period"), sample->period);
	json_uint(json_key(json, "pid"), thread->pid);
	json_uint(json_key(json, "tid"), thread->tid);
	if (context->cpu == CPU_UNKNOWN)
		json_null(json_key(json, "cpu"));
	else
		json_uint(json_key(json, "cpu"), context->cpu);
	json_bytes(json_key(json, "comm"), tables_string(tables, thread->comm));
	if (thread->cgroup)
		json_bytes(json_key(json, "cgroup"), tables_string(tables, thread->cgroup));
	if (p->shows_origin) {
		json_string(json_key(json, "host"),
			    thread->host ? tables_text(tables, thread->host) : NULL);
		json_bytes(json_key(json, "file"), tables_string(tables, thread->file));
	}
	json_open(json_key(json, "labels"), '{');
	json_set_members(json, tables, context->labels);
	json_close(json, '}');
	json_string(json_key(json, "labels_state"), labels_state_name(context->labels_state));
	json_open(json_key(json, "args"), '{');
	json_set_members(json, tables, arguments_of(p, sample));
	json_close(json, '}');
	json_stack_members(p, context->stack, context->stack_end);
	json_close(json, '}');
	json_end_line(json, out);
}
