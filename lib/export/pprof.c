/* perftools.profiles.Profile, gzipped. Each event has two values: its samples, or for the heap its
 * blocks, and its period. */
#include "lib/base/gzip.h"
#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/export/catalog.h"
#include "lib/export/formats.h"

/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_SAMPLE_TYPE };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
/* clang-format on */

static const struct builtin_label builtins[] = {
	{ KEY_COMM, "comm" },	  { KEY_PID, "pid" },	{ KEY_TID, "tid" },
	{ KEY_CGROUP, "cgroup" }, { KEY_HOST, "host" }, { 0 },
};

static void add_sample_types(struct catalog *c, struct buffer *out)
{
	const struct export_job *job = c->job;

	vec_for(event, &job->events) {
		const char *type = catalog_event_type(job, *event);
		SCOPED(drop_memory)
		char *count = profile_event_is_heap(export_event(job, *event))
				      ? xasprintf("%.*s_objects", (int)strcspn(type, "_"), type)
			      : event == job->events.items ? xstrdup("samples")
							   : xasprintf("%s_samples", type);

		catalog_add_value_type(c, count, "count", PROFILE_SAMPLE_TYPE, out);
		catalog_add_value_type(c, type, catalog_event_unit(job, *event),
				       PROFILE_SAMPLE_TYPE, out);
	}
}

/*
 * pprof readers drop a label whose value fields are all 0. So numbers get a unit, and an empty
 * string is written as two quotes.
 */
static void add_label(struct catalog *c, const struct value *label, struct buffer *out)
{
	size_t message = protobuf_open(out, SAMPLE_LABEL);

	protobuf_add_uint(out, LABEL_KEY, catalog_string(c, label->key));
	if (label->kind == VALUE_SIGNED) {
		protobuf_add_uint(out, LABEL_NUMBER, label->bits);
		protobuf_add_uint(out, LABEL_UNIT, catalog_text(c, "count"));
	} else {
		protobuf_add_uint(out, LABEL_TEXT,
				  catalog_value(c, label) ?: catalog_text(c, "\"\""));
	}
	protobuf_close(out, message);
}

static void add_sample(struct catalog *c, uint32_t bucket, struct buffer *out)
{
	const struct export_job *job = c->job;
	struct weight weight = job->aggregate.weights.items[bucket];
	size_t sample = protobuf_open(out, PROFILE_SAMPLE);
	size_t list = protobuf_open(out, SAMPLE_LOCATIONS);

	if (bucket < job->objects.count && job->objects.items[bucket] > 0)
		weight.samples = (uint64_t)MIN(job->objects.items[bucket] + 0.5, (double)INT64_MAX);
	catalog_load_stack(c, bucket);
	vec_for(location, &c->stack)
		buffer_add_varint(out, *location);
	protobuf_close(out, list);
	list = protobuf_open(out, SAMPLE_VALUES);
	vec_for(event, &job->events) {
		bool is_own = *event == export_context(job, bucket)->event;

		buffer_add_varint(out, is_own ? weight.samples : 0);
		buffer_add_varint(out, is_own ? weight.period : 0);
	}
	protobuf_close(out, list);
	catalog_load_labels(c, bucket, builtins);
	vec_for(label, &c->labels)
		add_label(c, label, out);
	protobuf_close(out, sample);
}

/* 2 for a program, 1 for a shared library, and 0 for code without a file, such as the kernel's. */
static int rank_of_location(const struct catalog *c, const struct catalog_location *location)
{
	const struct catalog_mapping *mapping =
		table_get(&c->mappings, struct catalog_mapping, location->mapping);
	const char *name = path_base(interner_get(&c->strings, mapping->path).data);

	if (location->kind != MODULE_FILE)
		return 0;
	/* Go by the name: the file may be gone, and libc's ELF headers look like a program's. */
	return text_ends_with(name, ".so") || strstr(name, ".so.") ? 1 : 2;
}

struct mapping_usage {
	int rank;
	uint64_t samples; /* samples with a frame in this mapping */
	uint32_t last_bucket;
};

typedef VEC(struct mapping_usage) usage_by_mapping;

/* The catalog must have the bucket's stack loaded. */
static void count_usage(const struct catalog *c, uint32_t bucket, usage_by_mapping *usages)
{
	vec_for(id, &c->stack) {
		const struct catalog_location *location = &c->locations.items[*id];
		struct mapping_usage *usage = vec_at(usages, location->mapping);

		if (usage->last_bucket == bucket)
			continue;
		usage->last_bucket = bucket;
		usage->rank = rank_of_location(c, location);
		usage->samples += c->job->aggregate.weights.items[bucket].samples;
	}
}

/* The program in the most samples or, if there is none, the library. 0 if there are no mappings. */
static uint32_t main_mapping(const usage_by_mapping *usages)
{
	uint32_t best = 0;

	for (uint32_t id = 1; id < usages->count; id++) {
		const struct mapping_usage *a = &usages->items[id], *b = &usages->items[best];

		if (!best || (COMPARE(a->rank, b->rank) ?: COMPARE(a->samples, b->samples)) > 0)
			best = id;
	}
	return best;
}

/*
 * The mapping spans all addresses with offset 0, because our addresses are already ELF addresses.
 */
static void add_mapping(const struct catalog *c, uint32_t id, struct buffer *out)
{
	const struct catalog_mapping *mapping = table_get(&c->mappings, struct catalog_mapping, id);
	size_t message = protobuf_open(out, PROFILE_MAPPING);

	protobuf_add_uint(out, MAPPING_ID, id);
	protobuf_add_uint(out, MAPPING_LIMIT, UINT64_MAX);
	protobuf_add_uint(out, MAPPING_FILE, mapping->path);
	protobuf_add_uint(out, MAPPING_BUILD_ID, mapping->build_id);
	/* Set the has_* flags, so that pprof does not look for the binary to symbolize it. */
	for (uint32_t has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINES; has++)
		protobuf_add_uint(out, has, true);
	protobuf_close(out, message);
}

/*
 * pprof treats the first mapping as the main binary, which a binary on its command line replaces.
 */
static void add_mappings(const struct catalog *c, uint32_t first, struct buffer *out)
{
	if (first)
		add_mapping(c, first, out);
	for (uint32_t id = 1; id < c->mappings.count; id++)
		if (id != first)
			add_mapping(c, id, out);
}

static void add_locations(const struct catalog *c, struct buffer *out)
{
	for (uint32_t id = 1; id < c->locations.count; id++) {
		const struct catalog_location *location = &c->locations.items[id];
		size_t message = protobuf_open(out, PROFILE_LOCATION);

		protobuf_add_uint(out, LOCATION_ID, id);
		protobuf_add_uint(out, LOCATION_MAPPING, location->mapping);
		protobuf_add_uint(out, LOCATION_ADDRESS, location->address);
		catalog_add_lines(c, location, LOCATION_LINE, out);
		protobuf_close(out, message);
	}
}

/* system_name is omitted, so that pprof does not demangle or simplify the names again. */
static void add_functions(const struct catalog *c, struct buffer *out)
{
	for (uint32_t id = 1; id < c->functions.count; id++) {
		const struct catalog_function *function =
			table_get(&c->functions, struct catalog_function, id);
		size_t message = protobuf_open(out, PROFILE_FUNCTION);

		protobuf_add_uint(out, FUNCTION_ID, id);
		protobuf_add_uint(out, FUNCTION_NAME, function->name);
		protobuf_add_uint(out, FUNCTION_FILE, function->file);
		protobuf_close(out, message);
	}
}

static void add_description(struct catalog *c, struct buffer *out)
{
	const struct export_job *job = c->job;
	uint32_t first = job->events.items[0];
	const char *type = catalog_event_type(job, first);

	protobuf_add_uint(out, PROFILE_TIME, job->profile->start_wall_ns);
	protobuf_add_uint(out, PROFILE_DURATION, export_duration_ns(job));
	catalog_add_value_type(c, type, catalog_event_unit(job, first), PROFILE_PERIOD_TYPE, out);
	protobuf_add_uint(out, PROFILE_PERIOD, catalog_usual_period(job, first));
	protobuf_add_uint(out, PROFILE_DEFAULT_SAMPLE_TYPE, catalog_text(c, type));
	vec_for(caveat, &job->caveats)
		protobuf_add_uint(out, PROFILE_COMMENT, catalog_text(c, *caveat));
}

static struct error *write_pprof(struct export_job *job, FILE *out)
{
	SCOPED(buffer_release) struct buffer message = { 0 }, packed = { 0 };
	SCOPED(drop_vec) usage_by_mapping usages = { 0 };
	SCOPED(catalog_release) struct catalog c;

	catalog_init(&c, job);
	add_sample_types(&c, &message);
	for (uint32_t bucket = 1; bucket < job->aggregate.contexts.count; bucket++) {
		add_sample(&c, bucket, &message);
		count_usage(&c, bucket, &usages);
	}
	add_mappings(&c, main_mapping(&usages), &message);
	add_locations(&c, &message);
	add_functions(&c, &message);
	add_description(&c, &message);
	for (uint32_t id = 0; id < interner_end(&c.strings); id++)
		protobuf_add_bytes(&message, PROFILE_STRING, interner_get(&c.strings, id));
	gzip_add(&packed, buffer_bytes(&message));
	fwrite(packed.data, 1, packed.size, out);
	return NULL;
}

const struct export_format pprof_format = {
	.name = "pprof",
	.suffixes = (const char *const[]){ ".pprof", ".pprof.gz", ".pb.gz", NULL },
	.binary = true,
	.write = write_pprof,
};
