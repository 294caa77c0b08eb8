#include "lib/export/otlp/plan.h"

#include "lib/query/selection.h"

#include <ctype.h>

enum {
	/* Pyroscope's default limits. It would cut a deeper stack at the leaf end. */
	MAX_PROFILE_SAMPLES = 16000,
	MAX_STACK_DEPTH = 1000,
	/* Its rate limiter never admits a profile of over 2 MB, as pprof. This leaves a margin. */
	MAX_PROFILE_BYTES = 1 << 20,

	MAX_TYPE_NAME = 200,
	/*
	 * Each distinct period of the clock event needs its own profile. With more periods than
	 * this, samples carry values in nanoseconds instead of counting ticks.
	 */
	MAX_TICK_PERIODS = 16,
};

/* Upper estimates of the parts of a pprof profile, without their strings. */
enum {
	SAMPLE_BYTES = 24,
	FRAME_BYTES = 3,
	LABEL_BYTES = 10,
	MAPPING_BYTES = 40, /* Pyroscope repeats a mapping for every sample that uses it */
	LOCATION_BYTES = 24,
	LINE_BYTES = 28, /* with its function */
	STRING_BYTES = 4,
};

void otlp_plan_init_catalog(const struct otlp_plan *plan, struct catalog *catalog)
{
	catalog_init(catalog, plan->job);
	catalog->shaper.max_depth = plan->is_compact ? MAX_STACK_DEPTH : 0;
}

static bool is_identifier_char(char c)
{
	return isascii(c) && (isalnum((unsigned char)c) || c == '_');
}

/* With label sanitization on, Pyroscope takes only identifiers and dots, so not even "off-cpu". */
static void rename_label(struct catalog *c, struct value *label)
{
	struct tables *tables = c->job->symbolizer->tables;
	struct bytes key = tables_string(tables, label->key);
	struct values labels = { c->labels.items, c->labels.count };
	SCOPED(buffer_release) struct buffer name = { 0 };
	const char *text = key.data;

	if (isdigit((unsigned char)*text))
		buffer_add_byte(&name, '_');
	for (size_t i = 0; i < key.size; i++)
		buffer_add_byte(&name,
				is_identifier_char(text[i]) || text[i] == '.' ? text[i] : '_');
	if (bytes_equal(key, buffer_bytes(&name)))
		return;
	while (values_find(labels, interner_add(&tables->strings, buffer_bytes(&name))))
		buffer_add_byte(&name, '_');
	label->key = interner_add(&tables->strings, buffer_bytes(&name));
}

void otlp_plan_load_labels(const struct otlp_plan *plan, struct catalog *catalog, uint32_t bucket)
{
	static const struct builtin_label compact[] = { { KEY_COMM, "thread.name" }, { 0 } };
	static const struct builtin_label full[] = { { KEY_PID, "process.pid" },
						     { KEY_TID, "thread.id" },
						     { KEY_COMM, "thread.name" },
						     { 0 } };

	catalog_load_labels(catalog, bucket, plan->is_compact ? compact : full);
	for (size_t i = 0; plan->is_compact && i < catalog->labels.count; i++)
		rename_label(catalog, &catalog->labels.items[i]);
}

static bool is_type_taken(const struct otlp_plan *plan, const char *name)
{
	vec_for(type, &plan->types)
		if (!strcmp(type->name, name))
			return true;
	return false;
}

/*
 * Makes a unique sample type name of letters, digits and '_'. Pyroscope rejects a type with '-',
 * and cannot query one with ':'.
 */
static char *new_type_name(const struct otlp_plan *plan, const char *given)
{
	SCOPED(buffer_release) struct buffer name = { 0 };
	bool needs_separator = false;

	for (; *given && name.size < MAX_TYPE_NAME; given++) {
		bool is_plain = is_identifier_char(*given);

		if (is_plain && (name.size ? needs_separator : isdigit((unsigned char)*given)))
			buffer_add_byte(&name, '_');
		if (is_plain)
			buffer_add_byte(&name, *given);
		needs_separator = !is_plain;
	}
	if (!name.size)
		buffer_add_text(&name, "event");
	for (size_t size = name.size, number = 2; is_type_taken(plan, buffer_text(&name));
	     number++) {
		name.size = size;
		buffer_printf(&name, "_%zu", number);
	}
	return xstrdup(buffer_text(&name));
}

/* The keys of `periods` are the event's distinct periods, up to MAX_TICK_PERIODS + 1 of them. */
static struct otlp_event_type new_type(const struct otlp_plan *plan, uint32_t index,
				       const struct map *periods)
{
	const struct export_job *job = plan->job;
	const struct profile_event *event = export_event(job, index);
	struct otlp_event_type type = {
		.name = new_type_name(plan, catalog_event_type(job, index)),
		.unit = catalog_event_unit(job, index),
		.shape = plan->is_compact ? OTLP_SUM : OTLP_SINGLES,
		.counts_ticks = event == profile_clock_event(job->profile) &&
				periods->count <= MAX_TICK_PERIODS && !map_get(periods, 0),
	};

	if (type.counts_ticks || (periods->count == 1 && map_get(periods, 1)))
		type.shape = OTLP_TIMES;
	if (!strcmp(type.name, "off_cpu") && event_is_time(event))
		type.shape = OTLP_VALUES_AND_TIMES;
	return type;
}

/* Even events without samples get a type, so that names are the same in every batch. */
static void choose_types(struct otlp_plan *plan)
{
	const struct export_job *job = plan->job;
	SCOPED(drop_vec) VEC(struct map) periods_by_event = { 0 };

	vec_for(sample, &job->samples) {
		struct map *periods =
			vec_at(&periods_by_event, export_context(job, sample->bucket)->event);

		if (periods->count <= MAX_TICK_PERIODS)
			map_put(periods, sample->period, true);
	}
	for (uint32_t event = 0; event < job->profile->events.count; event++) {
		struct map *periods = vec_at(&periods_by_event, event);
		struct otlp_event_type type = new_type(plan, event, periods);

		vec_push(&plan->types, type);
		map_release(periods);
	}
}

static int compare_groups(const struct otlp_member *a, const struct otlp_member *b)
{
	return COMPARE(a->host, b->host) ?: COMPARE(a->event, b->event) ?: COMPARE(a->tick_ns, b->tick_ns);
}

static int compare_by_group(const void *left, const void *right)
{
	const struct otlp_member *a = left, *b = right;

	return compare_groups(a, b) ?: COMPARE(a->sample, b->sample);
}

static int compare_by_bucket(const void *left, const void *right)
{
	const struct otlp_member *a = left, *b = right;

	return COMPARE(a->sample->bucket, b->sample->bucket) ?: COMPARE(a->sample, b->sample);
}

static void list_members(struct otlp_plan *plan)
{
	const struct export_job *job = plan->job;
	struct tables *tables = job->symbolizer->tables;
	uint32_t only_host = tables_add_text(tables, job->profile->host ?: "");

	vec_for(sample, &job->samples) {
		const struct sample_context *context = export_context(job, sample->bucket);
		struct otlp_member member = {
			.host = tables_thread(tables, context->thread)->host ?: only_host,
			.event = context->event,
			.tick_ns =
				plan->types.items[context->event].counts_ticks ? sample->period : 0,
			.sample = sample,
		};

		vec_push(&plan->members, member);
	}
	vec_sort(&plan->members, compare_by_group);
}

/* The size that one profile will have as pprof. */
struct size_estimate {
	struct catalog *catalog;
	struct map sample_bytes;       /* by bucket */
	struct map locations, strings; /* those that have been counted */
	size_t samples, bytes;
};

static void size_estimate_release(struct size_estimate *e)
{
	map_release(&e->sample_bytes);
	map_release(&e->locations);
	map_release(&e->strings);
}

static void count_string(struct size_estimate *e, uint32_t string)
{
	if (!map_get(&e->strings, string))
		e->bytes += STRING_BYTES + interner_get(&e->catalog->strings, string).size;
	map_put(&e->strings, string, true);
}

static void count_location(struct size_estimate *e, uint32_t id)
{
	const struct catalog *c = e->catalog;
	const struct catalog_location *location = &c->locations.items[id];
	const struct catalog_mapping *mapping =
		table_get(&c->mappings, struct catalog_mapping, location->mapping);

	if (map_get(&e->locations, id))
		return;
	map_put(&e->locations, id, true);
	e->bytes +=
		LOCATION_BYTES + LINE_BYTES * (size_t)(location->end_line - location->first_line);
	count_string(e, mapping->path);
	count_string(e, mapping->build_id);
	for (uint32_t i = location->first_line; i < location->end_line; i++) {
		const struct catalog_function *function = table_get(
			&c->functions, struct catalog_function, c->lines.items[i].function);

		count_string(e, function->name);
		count_string(e, function->file);
	}
}

/* Adds the bucket's locations and strings to the estimate, and returns the size of one Sample. */
static size_t count_bucket(const struct otlp_plan *plan, struct size_estimate *e, uint32_t bucket)
{
	struct catalog *c = e->catalog;
	SCOPED(map_release) struct map mappings = { 0 };

	catalog_load_stack(c, bucket);
	vec_for(location, &c->stack) {
		count_location(e, *location);
		map_put(&mappings, c->locations.items[*location].mapping, true);
	}
	otlp_plan_load_labels(plan, c, bucket);
	vec_for(label, &c->labels) {
		count_string(e, catalog_string(c, label->key));
		count_string(e, catalog_value(c, label));
	}
	return SAMPLE_BYTES + FRAME_BYTES * c->stack.count + MAPPING_BYTES * mappings.count +
	       LABEL_BYTES * c->labels.count;
}

/* The end of the members from `first` on that belong together and fit in one profile. */
static struct otlp_member *find_profile_end(const struct otlp_plan *plan, struct catalog *catalog,
					    struct otlp_member *first)
{
	struct otlp_member *member = first, *end = plan->members.items + plan->members.count;
	SCOPED(size_estimate_release) struct size_estimate e = { .catalog = catalog };

	for (; member < end && !compare_groups(first, member); member++) {
		uint32_t bucket = member->sample->bucket;
		size_t bytes = map_get(&e.sample_bytes, bucket);

		if (bytes && plan->types.items[first->event].shape != OTLP_SINGLES)
			continue;
		if (e.samples == MAX_PROFILE_SAMPLES || e.bytes >= MAX_PROFILE_BYTES)
			break;
		bytes = bytes ?: count_bucket(plan, &e, bucket);
		map_put(&e.sample_bytes, bucket, bytes);
		e.bytes += bytes;
		e.samples++;
	}
	return member;
}

static bool is_same_stream(const struct otlp_member *a, const struct otlp_member *b)
{
	return a->host == b->host && a->event == b->event;
}

/*
 * The members must still be in time order. An event's first and last profiles extend to the ends of
 * the recording. The others start at their first sample, because Pyroscope treats profiles of one
 * series with the same start time as replicas.
 */
static void set_time_range(const struct otlp_plan *plan, struct otlp_profile *p)
{
	const struct profile *recording = plan->job->profile;

	p->start_ns = p->first->sample->time_ns;
	p->end_ns = p->end[-1].sample->time_ns + 1;
	if (p->first == plan->members.items || !is_same_stream(p->first, p->first - 1))
		p->start_ns = MIN(p->start_ns, recording->start_ns);
	if (p->end == plan->members.items + plan->members.count ||
	    !is_same_stream(p->first, p->end))
		p->end_ns = MAX(p->end_ns, recording->end_ns);
}

/*
 * Pyroscope recognises an off-CPU profile by its lack of a period, and needs a period to name any
 * other profile.
 */
static uint64_t period_of(const struct otlp_plan *plan, const struct otlp_member *member)
{
	if (plan->types.items[member->event].shape == OTLP_VALUES_AND_TIMES)
		return 0;
	return member->tick_ns ?: MIN(catalog_usual_period(plan->job, member->event), INT64_MAX) ?: 1;
}

void otlp_plan_init(struct otlp_plan *plan, struct export_job *job, bool is_compact)
{
	SCOPED(catalog_release) struct catalog catalog;
	SCOPED(map_release) struct map has_profile = { 0 }; /* by event */

	*plan = (struct otlp_plan){ .job = job, .is_compact = is_compact };
	otlp_plan_init_catalog(plan, &catalog);
	choose_types(plan);
	list_members(plan);
	for (size_t done = 0, count; done < plan->members.count; done += count) {
		struct otlp_member *first = &plan->members.items[done];
		struct otlp_profile profile = { .first = first,
						.end = find_profile_end(plan, &catalog, first),
						.period = period_of(plan, first) };

		/* Losses are known only for the whole event, so they go with its first profile. */
		if (!map_get(&has_profile, first->event))
			profile.lost = export_event(job, first->event)->lost;
		map_put(&has_profile, first->event, true);
		set_time_range(plan, &profile);
		count = profile.end - first;
		qsort(first, count, sizeof(*first), compare_by_bucket);
		vec_push(&plan->profiles, profile);
	}
}

void otlp_plan_release(struct otlp_plan *plan)
{
	vec_for(type, &plan->types)
		free(type->name);
	vec_release(&plan->types);
	vec_release(&plan->members);
	vec_release(&plan->profiles);
}
