/*
 * The Gecko profile format, which the Firefox Profiler keeps reading at every later version. It has
 * one kind of sample, so the first event that has any gives those, and all others are markers.
 */
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/export/flame/stacks.h"
#include "lib/export/formats.h"

enum {
	GECKO_VERSION = 27,
	PHASE_INSTANT = 0,
	PHASE_INTERVAL = 1,
	MARKER_CATEGORY = BOX_OTHER,
};

/* A thread has tables of its own, numbered from 0. */
struct thread_tables {
	id_vec samples; /* positions in the job's */
	struct interner strings;
	struct table frames, stacks;
	struct map stack_by_node;
};

struct gecko_frame {
	uint32_t location, line, category;
};

struct firefox {
	struct export_job *job;
	FILE *out;
	struct json json;
	struct flame_stacks stacks;
	id_vec nodes; /* by bucket */
	struct thread_tables thread;
	uint32_t sampled; /* the event */
};

static void add_ms(struct firefox *f, uint64_t time_ns)
{
	json_double(&f->json,
		    (double)(time_ns - MIN(time_ns, f->job->profile->start_ns)) / NS_PER_MS);
}

/* Opens {"schema": {...}, "data": [ */
static void open_table(struct json *json, const char *name, const char *columns)
{
	SCOPED(string_vec_release) string_vec words = { 0 };

	string_vec_split(&words, columns, " ");
	json_open(json_key(json, name), '{');
	json_open(json_key(json, "schema"), '{');
	vec_for(word, &words)
		json_uint(json_key(json, *word), word - words.items);
	json_close(json, '}');
	json_open(json_key(json, "data"), '[');
}

static void close_table(struct firefox *f)
{
	json_close(&f->json, ']');
	json_close(&f->json, '}');
	json_flush(&f->json, f->out);
}

static uint32_t string_of(struct firefox *f, const char *text)
{
	return interner_add(&f->thread.strings, bytes_of(text));
}

/* The format takes a function's file, or else its library, from the end of its name. */
static uint32_t frame_of(struct firefox *f, uint32_t id)
{
	const struct flame_frame *frame = table_get(&f->stacks.frames, struct flame_frame, id);
	const char *name = interner_get(&f->stacks.strings, frame->name).data;
	SCOPED(drop_memory)
	char *location =
		frame->file
			? xasprintf(
				  "%s (%s:1)", name,
				  (const char *)interner_get(&f->stacks.strings, frame->file).data)
			: xasprintf("%s (in %s)", name,
				    frame->module ? (const char *)interner_get(&f->stacks.strings,
									       frame->module)
							    .data
						  : "prof");

	return table_add(&f->thread.frames,
			 &(struct gecko_frame){ string_of(f, location), frame->line, frame->kind });
}

/* The stack's number + 1. */
static uint32_t stack_of(struct firefox *f, uint32_t bucket)
{
	SCOPED(drop_vec) id_vec path = { 0 };
	uint32_t node = f->nodes.items[bucket];

	for (; node && !map_get(&f->thread.stack_by_node, node);
	     node = table_get(&f->stacks.nodes, struct stack_node, node)->caller)
		vec_push(&path, node);

	uint32_t stack = map_get(&f->thread.stack_by_node, node);

	while (path.count) {
		node = path.items[--path.count];
		stack = table_add(
			&f->thread.stacks,
			&(struct stack_node){ stack, frame_of(f, table_get(&f->stacks.nodes,
									   struct stack_node, node)
									 ->frame) });
		map_put(&f->thread.stack_by_node, node, stack);
	}
	return stack;
}

static void add_sample(struct firefox *f, const struct timed_sample *sample)
{
	json_open(&f->json, '[');
	json_uint(&f->json, stack_of(f, sample->bucket) - 1);
	add_ms(f, sample->time_ns);
	json_null(&f->json);
	json_close(&f->json, ']');
}

static void add_values(struct buffer *out, const struct tables *tables, uint32_t set)
{
	struct values values = tables_set(tables, set);

	for (size_t i = 0; i < values.count; i++) {
		buffer_printf(out, "%s%s=", out->size ? " " : "",
			      tables_text(tables, values.items[i].key));
		value_format(out, tables, &values.items[i]);
	}
}

static void add_marker(struct firefox *f, const char *name, uint64_t start_ns,
		       const struct timed_sample *sample, bool has_stack)
{
	struct json *json = &f->json;
	SCOPED(buffer_release) struct buffer labels = { 0 };

	add_values(&labels, f->job->symbolizer->tables,
		   export_context(f->job, sample->bucket)->labels);
	json_open(json, '[');
	json_uint(json, string_of(f, name));
	add_ms(f, start_ns);
	add_ms(f, sample->time_ns);
	json_uint(json, start_ns < sample->time_ns ? PHASE_INTERVAL : PHASE_INSTANT);
	json_uint(json, MARKER_CATEGORY);
	json_open(json, '{');
	json_string(json_key(json, "type"), "prof");
	json_bytes(json_key(json, "labels"), buffer_bytes(&labels));
	if (has_stack && export_context(f->job, sample->bucket)->stack_end != STACK_NOT_RECORDED) {
		json_open(json_key(json, "stack"), '{');
		open_table(json, "samples", "stack time eventDelay");
		add_sample(f, sample);
		close_table(f);
		json_close(json, '}');
	}
	json_close(json, '}');
	json_close(json, ']');
}

/* Each run of samples that have the same labels is a marker too. */
static void add_markers(struct firefox *f)
{
	const struct timed_sample *last = NULL;
	uint64_t since_ns = 0;
	uint32_t labels = 0;

	open_table(&f->json, "markers", "name startTime endTime phase category data");
	vec_for(position, &f->thread.samples) {
		const struct timed_sample *sample = &f->job->samples.items[*position];
		const struct sample_context *context = export_context(f->job, sample->bucket);
		const struct profile_event *event = export_event(f->job, context->event);
		uint64_t length_ns =
			profile_event_is_interval(event) ? MIN(sample->period, sample->time_ns) : 0;

		if (event->kind != PROFILE_COUNTER || context->event != f->sampled)
			add_marker(f, event->name, sample->time_ns - length_ns, sample, true);
		if (event->kind != PROFILE_COUNTER || context->event != f->sampled)
			continue;
		if (last && labels && context->labels != labels)
			add_marker(f, "labels", since_ns, last, false);
		since_ns = context->labels == labels ? since_ns : sample->time_ns;
		labels = context->labels;
		last = sample;
	}
	if (last && labels)
		add_marker(f, "labels", since_ns, last, false);
	close_table(f);
}

static void add_tables(struct firefox *f)
{
	struct json *json = &f->json;

	open_table(json, "stackTable", "prefix frame");
	for (uint32_t id = 1; id < f->thread.stacks.count; id++) {
		const struct stack_node *node = table_get(&f->thread.stacks, struct stack_node, id);

		json_open(json, '[');
		node->caller ? json_uint(json, node->caller - 1) : json_null(json);
		json_uint(json, node->frame - 1);
		json_close(json, ']');
	}
	close_table(f);
	open_table(
		json, "frameTable",
		"location relevantForJS innerWindowID implementation line column category subcategory");
	for (uint32_t id = 1; id < f->thread.frames.count; id++) {
		const struct gecko_frame *frame =
			table_get(&f->thread.frames, struct gecko_frame, id);

		json_open(json, '[');
		json_uint(json, frame->location);
		json_bool(json, false);
		json_uint(json, 0);
		json_null(json);
		frame->line ? json_uint(json, frame->line) : json_null(json);
		json_null(json);
		json_uint(json, frame->category);
		json_uint(json, 0);
		json_close(json, ']');
	}
	close_table(f);
	json_open(json_key(json, "stringTable"), '[');
	for (uint32_t id = 0; id < interner_end(&f->thread.strings); id++)
		json_bytes(json, interner_get(&f->thread.strings, id));
	json_close(json, ']');
}

static void add_thread(struct firefox *f, id_vec samples)
{
	const struct tables *tables = f->job->symbolizer->tables;
	const struct thread_name *name = tables_thread(
		tables,
		export_context(f->job, f->job->samples.items[vec_last(&samples)].bucket)->thread);
	struct json *json = &f->json;

	f->thread = (struct thread_tables){ .samples = samples };
	table_init(&f->thread.frames, sizeof(struct gecko_frame));
	table_init(&f->thread.stacks, sizeof(struct stack_node));
	json_open(json, '{');
	json_bytes(json_key(json, "name"), tables_string(tables, name->comm));
	json_string(json_key(json, "processType"), "default");
	json_uint(json_key(json, "pid"), name->pid);
	json_uint(json_key(json, "tid"), name->tid);
	json_uint(json_key(json, "registerTime"), 0);
	json_null(json_key(json, "unregisterTime"));
	open_table(json, "samples", "stack time eventDelay");
	vec_for(position, &samples)
		if (export_context(f->job, f->job->samples.items[*position].bucket)->event ==
		    f->sampled)
			add_sample(f, &f->job->samples.items[*position]);
	close_table(f);
	add_markers(f);
	add_tables(f);
	json_close(json, '}');
	vec_release(&f->thread.samples);
	interner_release(&f->thread.strings);
	table_release(&f->thread.frames);
	table_release(&f->thread.stacks);
	map_release(&f->thread.stack_by_node);
}

static void add_meta(struct firefox *f)
{
	static const char *const categories[BOX_KIND_COUNT][2] = {
		{ "Program", "orange" }, { "Library", "green" },  { "Kernel", "blue" },
		{ "JIT", "yellow" },	 { "Managed", "purple" }, { "Other", "grey" },
	};
	static const char schema[] =
		"\"markerSchema\": [{\"name\": \"prof\", \"display\": [\"marker-chart\", \"marker-table\", \"timeline-overview\"], "
		"\"chartLabel\": \"{marker.data.labels}\", \"tableLabel\": \"{marker.name} {marker.data.labels}\", "
		"\"data\": [{\"key\": \"labels\", \"label\": \"Labels\", \"format\": \"string\", \"searchable\": true}]}]";
	const struct profile_event *event = export_event(f->job, f->sampled);
	struct json *json = &f->json;

	json_open(json_key(json, "meta"), '{');
	json_uint(json_key(json, "version"), GECKO_VERSION);
	json_double(json_key(json, "interval"), event->sampling.frequency
							? 1000.0 / (double)event->sampling.frequency
						: event_is_time(event) && event->sampling.period
							? (double)event->sampling.period / NS_PER_MS
							: 1);
	json_double(json_key(json, "startTime"),
		    (double)f->job->profile->start_wall_ns / NS_PER_MS);
	json_null(json_key(json, "shutdownTime"));
	json_uint(json_key(json, "processType"), 0);
	json_uint(json_key(json, "stackwalk"), 1);
	json_bool(json_key(json, "presymbolicated"), true);
	json_string(json_key(json, "product"), f->job->profile->target ?: "");
	json_open(json_key(json, "categories"), '[');
	for (int kind = 0; kind < BOX_KIND_COUNT; kind++) {
		json_open(json, '{');
		json_string(json_key(json, "name"), categories[kind][0]);
		json_string(json_key(json, "color"), categories[kind][1]);
		json_open(json_key(json, "subcategories"), '[');
		json_string(json, "Other");
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
	buffer_printf(&json->text, ", %s", schema);
	json_close(json, '}');
}

static struct error *write_firefox(struct export_job *job, FILE *out)
{
	static const char *const empty_lists[] = { "libs", "processes", "pausedRanges" };
	struct firefox f = { .job = job, .out = out, .sampled = job->events.items[0] };
	SCOPED(drop_vec) VEC(id_vec) threads = { 0 };
	SCOPED(map_release) struct map by_tid = { 0 };

	if (export_event(job, f.sampled)->kind != PROFILE_COUNTER)
		vec_push(
			&job->caveats,
			xasprintf(
				"this format's samples have no weights, so its call tree only counts those of '%s'; the markers have their lengths",
				export_event(job, f.sampled)->name));
	flame_stacks_init(&f.stacks);
	flame_stacks_add(&f.stacks, job, &job->view, &f.nodes);
	vec_for(sample, &job->samples) {
		const struct thread_name *thread = tables_thread(
			job->symbolizer->tables, export_context(job, sample->bucket)->thread);
		uint64_t key = pair_key(thread->pid, thread->tid);

		if (!map_get(&by_tid, key))
			map_put(&by_tid, key, by_tid.count + 1);

		id_vec *own = vec_at(&threads, map_get(&by_tid, key) - 1);

		vec_push(own, sample - job->samples.items);
	}
	json_open(&f.json, '{');
	add_meta(&f);
	for (size_t i = 0; i < ARRAY_SIZE(empty_lists); i++) {
		json_open(json_key(&f.json, empty_lists[i]), '[');
		json_close(&f.json, ']');
	}
	json_open(json_key(&f.json, "threads"), '[');
	vec_for(samples, &threads)
		add_thread(&f, *samples);
	json_close(&f.json, ']');
	json_close(&f.json, '}');
	json_end_line(&f.json, out);
	json_release(&f.json);
	flame_stacks_release(&f.stacks);
	vec_release(&f.nodes);
	return NULL;
}

const struct export_format firefox_format = {
	.name = "firefox",
	.suffixes = (const char *const[]){ ".firefox.json", NULL },
	.timed = true,
	.needs_date = true,
	.write = write_firefox,
};
