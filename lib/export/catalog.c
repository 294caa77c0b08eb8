#include "lib/export/catalog.h"

#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/selection.h"

void catalog_init(struct catalog *c, struct export_job *job)
{
	*c = (struct catalog){ .job = job };
	shaper_init(&c->shaper, job);
	table_init(&c->mappings, sizeof(struct catalog_mapping));
	table_init(&c->functions, sizeof(struct catalog_function));
	vec_add(&c->locations);
}

void catalog_release(struct catalog *c)
{
	shaper_release(&c->shaper);
	interner_release(&c->strings);
	table_release(&c->mappings);
	table_release(&c->functions);
	vec_release(&c->locations);
	vec_release(&c->lines);
	vec_release(&c->stack);
	vec_release(&c->labels);
	vec_release(&c->by_string);
	map_release(&c->location_by_frames);
	buffer_release(&c->text);
}

static uint32_t add_escaped(struct catalog *c, struct bytes text)
{
	c->text.size = 0;
	text_escape_utf8(&c->text, text);
	return interner_add(&c->strings, buffer_bytes(&c->text));
}

uint32_t catalog_text(struct catalog *c, const char *text)
{
	return add_escaped(c, bytes_of(text));
}

uint32_t catalog_string(struct catalog *c, uint32_t string)
{
	uint32_t *known = vec_at(&c->by_string, string);

	return *known = *known ?: add_escaped(c, tables_string(c->job->symbolizer->tables, string));
}

uint32_t catalog_value(struct catalog *c, const struct value *value)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (value->kind == VALUE_TEXT && !value->cut)
		return catalog_string(c, value->bits);
	value_format(&text, c->job->symbolizer->tables, value);
	return add_escaped(c, buffer_bytes(&text));
}

static uint32_t add_mapping(struct catalog *c, uint32_t id)
{
	const struct module *module = tables_module(c->job->symbolizer->tables, id);
	SCOPED(buffer_release) struct buffer hex = { 0 };
	struct catalog_mapping mapping = { .path = catalog_string(c, module->path) };

	buffer_add_hex(&hex, tables_string(c->job->symbolizer->tables, module->build_id));
	mapping.build_id = add_escaped(c, buffer_bytes(&hex));
	mapping.module = mapping.build_id ? 0 : id;
	return mapping.path ? table_add(&c->mappings, &mapping) : 0;
}

static void add_line(struct catalog *c, const struct shown_frame *shown)
{
	const struct location *location = shown_frame_location(c->job, shown);
	struct catalog_function function = { .name = catalog_string(c, shown->name) };

	function.file = location ? catalog_string(c, location->file) : 0;
	vec_push(&c->lines, (struct catalog_line){ table_add(&c->functions, &function),
						   location ? location->line : 0 });
}

/*
 * Returns the location for `count` shown frames that share an address. `inner` points to the
 * innermost, and the functions that it was inlined into precede it in the array.
 */
static uint32_t add_location(struct catalog *c, const struct shown_frame *inner, size_t count)
{
	const struct tables *tables = c->job->symbolizer->tables;
	const struct location *leaf = shown_frame_location(c->job, inner);
	uint64_t key = pair_key(inner->location, leaf ? count : inner->name);
	uint32_t known = map_get(&c->location_by_frames, key);
	struct catalog_location location = { .first_line = c->lines.count, .kind = MODULE_UNKNOWN };

	if (known)
		return known;
	if (leaf) {
		const struct module *module = tables_frame_module(tables, leaf->frame);

		location.address = tables_frame_address(tables, leaf->frame);
		/* Managed code has a source file, but no mapping. */
		if (!module_is_managed(module))
			location.mapping =
				add_mapping(c, tables_frame_function(tables, leaf->frame)->module);
		location.kind = location.mapping || module_is_managed(module) ? module->kind
									      : MODULE_UNKNOWN;
	}
	for (size_t i = 0; i < count; i++)
		add_line(c, inner - i);
	location.end_line = c->lines.count;
	map_put(&c->location_by_frames, key, c->locations.count);
	vec_push(&c->locations, location);
	return c->locations.count - 1;
}

static bool is_inlined_into(const struct catalog *c, const struct shown_frame *inner,
			    const struct shown_frame *outer)
{
	const struct location *location = shown_frame_location(c->job, inner);

	/* A managed frame that is inlined is a frame of its own, with its own module. */
	return location && location->inlined && outer->location == inner->location + 1 &&
	       location[1].frame == location->frame;
}

void catalog_load_stack(struct catalog *c, uint32_t bucket)
{
	const shown_stack *stack = shaper_stack(&c->shaper, bucket);

	c->stack.count = 0;
	for (size_t end = stack->count, start; end; end = start) {
		start = end - 1;
		while (start && is_inlined_into(c, &stack->items[start], &stack->items[start - 1]))
			start--;
		vec_push(&c->stack, add_location(c, &stack->items[end - 1], end - start));
	}
}

static void add_unless_hidden(struct catalog *c, const char *key, struct value value)
{
	value.key = tables_add_text(c->job->symbolizer->tables, key);
	if (value.kind != VALUE_NULL &&
	    !values_find((struct values){ c->labels.items, c->labels.count }, value.key))
		vec_push(&c->labels, value);
}

void catalog_load_labels(struct catalog *c, uint32_t bucket, const struct builtin_label *builtins)
{
	struct tables *tables = c->job->symbolizer->tables;
	const struct sample_context *context = export_context(c->job, bucket);
	struct values labels = tables_set(tables, context->labels);

	c->labels.count = 0;
	for (size_t i = 0; i < labels.count; i++)
		vec_push(&c->labels, labels.items[i]);
	for (; builtins->name; builtins++)
		add_unless_hidden(
			c, builtins->name,
			context_value(tables, &(struct key){ .kind = builtins->kind }, context));
	if (context->labels_state == LABELS_COMPLETE)
		return;

	uint32_t state = tables_add_text(tables, labels_state_name(context->labels_state));

	add_unless_hidden(c, "labels_state", (struct value){ .kind = VALUE_TEXT, .bits = state });
}

void catalog_add_lines(const struct catalog *c, const struct catalog_location *location,
		       uint32_t field, struct buffer *out)
{
	enum {
		LINE_FUNCTION = 1,
		LINE_NUMBER
	};

	for (uint32_t i = location->first_line; i < location->end_line; i++) {
		size_t line = protobuf_open(out, field);

		protobuf_add_uint(out, LINE_FUNCTION, c->lines.items[i].function);
		protobuf_add_uint(out, LINE_NUMBER, c->lines.items[i].line);
		protobuf_close(out, line);
	}
}

void catalog_add_value_type(struct catalog *c, const char *type, const char *unit, uint32_t field,
			    struct buffer *out)
{
	enum {
		TYPE = 1,
		UNIT
	};
	size_t message = protobuf_open(out, field);

	protobuf_add_uint(out, TYPE, catalog_text(c, type));
	protobuf_add_uint(out, UNIT, catalog_text(c, unit));
	protobuf_close(out, message);
}

const char *catalog_event_type(const struct export_job *job, uint32_t index)
{
	const struct profile_event *event = export_event(job, index);

	if (event == profile_clock_event(job->profile))
		return "cpu";
	if (profile_event_is_heap(event))
		return event->kind == PROFILE_HEAP_LIVE ? "inuse_space" : "alloc_space";
	if (event->kind == PROFILE_OFF_CPU)
		return strcmp(event->name, "wall-clock") ? "off_cpu" : "wall";
	return event->name;
}

const char *catalog_event_unit(const struct export_job *job, uint32_t index)
{
	const struct profile_event *event = export_event(job, index);

	if (event_is_time(event))
		return "nanoseconds";
	return event->unit == UNIT_BYTES ? "bytes" : "count";
}

uint64_t catalog_usual_period(const struct export_job *job, uint32_t index)
{
	const struct profile_event *event = export_event(job, index);
	SCOPED(slice_release) struct slice slice = { 0 };

	if (event_is_time(event) && event->sampling.frequency)
		return NS_PER_S / event->sampling.frequency;
	slice_init(&slice, &job->aggregate, index, NULL, NULL);
	return slice.weight.period / (slice.weight.samples ?: 1);
}
