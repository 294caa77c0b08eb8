/*
 * A request has a resource for each host, and in it a profile for each event. Samples refer by
 * position to the tables of one dictionary, each of which starts with an empty entry.
 */
#include "lib/export/otlp/message.h"

#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/export/catalog.h"
#include "lib/export/formats.h"

#include <ctype.h>

/* clang-format off */
enum { REQUEST_RESOURCE_PROFILES = 1, REQUEST_DICTIONARY };
enum { RESOURCE_PROFILES_RESOURCE = 1, RESOURCE_PROFILES_SCOPES };
enum { RESOURCE_ATTRIBUTE = 1 };
enum { SCOPE_PROFILES_SCOPE = 1, SCOPE_PROFILES_PROFILE };
enum { SCOPE_NAME = 1, SCOPE_VERSION };
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_TIME, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
       PROFILE_PERIOD, PROFILE_ATTRIBUTES = 11 };
enum { SAMPLE_STACK = 1, SAMPLE_ATTRIBUTES, SAMPLE_LINK, SAMPLE_VALUES, SAMPLE_TIMES };
enum { DICTIONARY_MAPPING = 1, DICTIONARY_LOCATION, DICTIONARY_FUNCTION, DICTIONARY_LINK,
       DICTIONARY_STRING, DICTIONARY_ATTRIBUTE, DICTIONARY_STACK };
enum { MAPPING_LIMIT = 2, MAPPING_FILE = 4, MAPPING_ATTRIBUTES };
enum { LOCATION_MAPPING = 1, LOCATION_ADDRESS, LOCATION_LINE, LOCATION_ATTRIBUTES };
enum { FUNCTION_NAME = 1, FUNCTION_FILE = 3 };
enum { LINK_TRACE = 1, LINK_SPAN };
enum { STACK_LOCATIONS = 1 };
enum { PAIR_KEY = 1, PAIR_VALUE };
enum { ANY_STRING = 1, ANY_INTEGER = 3, ANY_DOUBLE };
enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8 };
/* clang-format on */

static const struct fact_name facts[] = {
	{ KEY_PID, "process.pid" }, { KEY_TID, "thread.id" }, { KEY_COMM, "thread.name" }, { 0 }
};

struct encoder {
	struct export_job *job;
	struct catalog catalog;
	struct interner stacks, attributes, links; /* encoded messages */
	id_vec first_by_bucket, next_by_sample;	   /* lists of samples; positions + 1 */
	struct buffer scratch;
};

static void encoder_release(struct encoder *e)
{
	catalog_release(&e->catalog);
	interner_release(&e->stacks);
	interner_release(&e->attributes);
	interner_release(&e->links);
	vec_release(&e->first_by_bucket);
	vec_release(&e->next_by_sample);
	buffer_release(&e->scratch);
}

static uint32_t keep_scratch(struct encoder *e, struct interner *table)
{
	uint32_t id = interner_add(table, buffer_bytes(&e->scratch));

	e->scratch.size = 0;
	return id;
}

static void add_text_value(struct encoder *e, uint32_t text, struct buffer *out)
{
	size_t any = protobuf_open(out, PAIR_VALUE);

	protobuf_add_bytes(out, ANY_STRING, interner_get(&e->catalog.strings, text));
	protobuf_close(out, any);
}

/* `key` and `text` are strings of the catalog. */
static uint32_t text_attribute(struct encoder *e, uint32_t key, uint32_t text)
{
	protobuf_add_uint(&e->scratch, PAIR_KEY, key);
	add_text_value(e, text, &e->scratch);
	return keep_scratch(e, &e->attributes);
}

static uint32_t attribute(struct encoder *e, uint32_t key, const struct value *value)
{
	if (value->kind != VALUE_SIGNED && value->kind != VALUE_FLOAT)
		return text_attribute(e, key, catalog_value(&e->catalog, value));
	protobuf_add_uint(&e->scratch, PAIR_KEY, key);

	size_t any = protobuf_open(&e->scratch, PAIR_VALUE);

	if (value->kind == VALUE_FLOAT)
		protobuf_add_fixed64(&e->scratch, ANY_DOUBLE, value->bits);
	else
		protobuf_add_varint(&e->scratch, ANY_INTEGER, value->bits);
	protobuf_close(&e->scratch, any);
	return keep_scratch(e, &e->attributes);
}

static void add_only_attribute(struct buffer *out, uint32_t field, uint32_t id)
{
	size_t list = protobuf_open(out, field);

	buffer_add_varint(out, id);
	protobuf_close(out, list);
}

/* The label with that key, if it is `size` bytes in hex, which go to `out`. */
static const struct value *find_id(const struct encoder *e, const char *key, uint8_t *out,
				   size_t size)
{
	const struct tables *tables = e->job->naming->tables;
	const struct value *label =
		values_find((struct values){ e->catalog.labels.items, e->catalog.labels.count },
			    interner_find(&tables->strings, bytes_of(key)));

	if (!label || label->kind != VALUE_TEXT ||
	    tables_string(tables, label->bits).size != 2 * size)
		return NULL;
	for (const char *hex = tables_text(tables, label->bits); size--; hex += 2) {
		if (!isxdigit((unsigned char)hex[0]) || !isxdigit((unsigned char)hex[1]))
			return NULL;
		*out++ = strtol((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	}
	return label;
}

static void add_link(struct buffer *out, const uint8_t *trace, const uint8_t *span)
{
	protobuf_add_bytes(out, LINK_TRACE, (struct bytes){ trace, TRACE_ID_SIZE });
	protobuf_add_bytes(out, LINK_SPAN, (struct bytes){ span, SPAN_ID_SIZE });
}

static void add_labels(struct encoder *e, uint32_t bucket, struct buffer *out)
{
	uint8_t trace_id[TRACE_ID_SIZE], span_id[SPAN_ID_SIZE];

	catalog_load_labels(&e->catalog, bucket, facts);

	const struct value *trace = find_id(e, "trace_id", trace_id, sizeof(trace_id)),
			   *span = find_id(e, "span_id", span_id, sizeof(span_id));
	size_t list = protobuf_open(out, SAMPLE_ATTRIBUTES);
	bool is_linked = trace && span;

	vec_for(label, &e->catalog.labels)
		if (!is_linked || (label != trace && label != span))
			buffer_add_varint(
				out, attribute(e, catalog_string(&e->catalog, label->key), label));
	protobuf_close(out, list);
	if (is_linked) {
		add_link(&e->scratch, trace_id, span_id);
		protobuf_add_uint(out, SAMPLE_LINK, keep_scratch(e, &e->links));
	}
}

static uint32_t stack_of(struct encoder *e, uint32_t bucket)
{
	size_t list = protobuf_open(&e->scratch, STACK_LOCATIONS);

	catalog_load_stack(&e->catalog, bucket);
	vec_for(location, &e->catalog.stack)
		buffer_add_varint(&e->scratch, *location);
	protobuf_close(&e->scratch, list);
	return keep_scratch(e, &e->stacks);
}

static uint64_t wall_time_ns(const struct profile *profile, uint64_t time_ns)
{
	return profile->start_wall_ns ? time_ns - profile->start_ns + profile->start_wall_ns
				      : time_ns;
}

static void add_sample(struct encoder *e, uint32_t bucket, struct buffer *out)
{
	const struct timed_sample *samples = e->job->samples.items;
	const uint32_t first = e->first_by_bucket.items[bucket], *next = e->next_by_sample.items;
	size_t message = protobuf_open(out, PROFILE_SAMPLE);

	protobuf_add_uint(out, SAMPLE_STACK, stack_of(e, bucket));
	add_labels(e, bucket, out);

	size_t list = protobuf_open(out, SAMPLE_VALUES);

	for (uint32_t i = first; i; i = next[i - 1])
		buffer_add_varint(out, samples[i - 1].period);
	protobuf_close(out, list);
	list = protobuf_open(out, SAMPLE_TIMES);
	for (uint32_t i = first; i; i = next[i - 1])
		buffer_add_uint(out, wall_time_ns(e->job->profile, samples[i - 1].time_ns),
				sizeof(uint64_t));
	protobuf_close(out, list);
	protobuf_close(out, message);
}

/* Every sample's time must be at or after the start, and before the end. */
static void add_times(const struct export_job *job, struct buffer *out)
{
	uint64_t start_ns = job->profile->start_ns, end_ns = start_ns + export_duration_ns(job);

	if (job->samples.count) {
		start_ns = MIN(start_ns, job->samples.items[0].time_ns);
		end_ns = MAX(end_ns, vec_last(&job->samples).time_ns + 1);
	}
	protobuf_add_fixed64(out, PROFILE_TIME, wall_time_ns(job->profile, start_ns));
	protobuf_add_uint(out, PROFILE_DURATION, end_ns - start_ns);
}

static uint32_t host_of(const struct export_job *job, uint32_t bucket)
{
	struct tables *tables = job->naming->tables;

	return tables_thread(tables, export_context(job, bucket)->thread)->host
		       ?: tables_add_text(tables, job->profile->host ?: "");
}

static void add_profile(struct encoder *e, uint32_t host, uint32_t event, bool with_losses,
			struct buffer *out)
{
	const struct export_job *job = e->job;
	const char *type = catalog_event_type(job, event), *unit = catalog_event_unit(job, event);
	struct value lost = { .kind = VALUE_SIGNED, .bits = export_event(job, event)->lost };
	size_t message = protobuf_open(out, SCOPE_PROFILES_PROFILE);

	catalog_add_value_type(&e->catalog, type, unit, PROFILE_SAMPLE_TYPE, out);
	for (uint32_t bucket = 1; bucket < job->aggregate.contexts.count; bucket++)
		if (export_context(job, bucket)->event == event && host_of(job, bucket) == host)
			add_sample(e, bucket, out);
	add_times(job, out);
	catalog_add_value_type(&e->catalog, type, unit, PROFILE_PERIOD_TYPE, out);
	protobuf_add_uint(out, PROFILE_PERIOD, catalog_usual_period(job, event));
	if (with_losses && lost.bits)
		add_only_attribute(
			out, PROFILE_ATTRIBUTES,
			attribute(e, catalog_text(&e->catalog, "prof.lost_samples"), &lost));
	protobuf_close(out, message);
}

static void add_resource_attribute(struct encoder *e, const char *key, const char *text,
				   struct buffer *out)
{
	size_t pair = protobuf_open(out, RESOURCE_ATTRIBUTE);
	uint32_t name = catalog_text(&e->catalog, key);

	protobuf_add_bytes(out, PAIR_KEY, interner_get(&e->catalog.strings, name));
	add_text_value(e, catalog_text(&e->catalog, text), out);
	protobuf_close(out, pair);
}

static void add_resource(struct encoder *e, const otlp_pairs *given, const char *host,
			 struct buffer *out)
{
	size_t message = protobuf_open(out, RESOURCE_PROFILES_RESOURCE);

	vec_for(pair, given)
		add_resource_attribute(e, pair->key, pair->value, out);
	if (!otlp_pairs_find(given, "host.name") && *host)
		add_resource_attribute(e, "host.name", host, out);
	protobuf_close(out, message);
}

static void add_scope(struct encoder *e, uint32_t host, bool with_losses, struct buffer *out)
{
	size_t scopes = protobuf_open(out, RESOURCE_PROFILES_SCOPES);
	size_t scope = protobuf_open(out, SCOPE_PROFILES_SCOPE);

	protobuf_add_bytes(out, SCOPE_NAME, bytes_of("prof"));
	protobuf_add_bytes(out, SCOPE_VERSION, bytes_of(e->job->version));
	protobuf_close(out, scope);
	vec_for(event, &e->job->events)
		add_profile(e, host, *event, with_losses, out);
	protobuf_close(out, scopes);
}

/* Losses are known only for the whole, so they go with the first host. */
static void add_hosts(struct encoder *e, const otlp_pairs *resource, struct buffer *out)
{
	SCOPED(drop_vec) id_vec hosts = { 0 };

	for (uint32_t bucket = 1; bucket < e->job->aggregate.contexts.count; bucket++)
		if (!id_vec_contains(&hosts, host_of(e->job, bucket)))
			vec_push(&hosts, host_of(e->job, bucket));
	vec_for(host, &hosts) {
		size_t message = protobuf_open(out, REQUEST_RESOURCE_PROFILES);

		add_resource(e, resource, tables_text(e->job->naming->tables, *host), out);
		add_scope(e, *host, host == hosts.items, out);
		protobuf_close(out, message);
	}
}

static void add_mappings(struct encoder *e, struct buffer *out)
{
	struct catalog *c = &e->catalog;

	for (uint32_t id = 0; id < c->mappings.count; id++) {
		const struct catalog_mapping *mapping =
			table_get(&c->mappings, struct catalog_mapping, id);
		size_t message = protobuf_open(out, DICTIONARY_MAPPING);

		protobuf_add_uint(out, MAPPING_LIMIT, id ? UINT64_MAX : 0);
		protobuf_add_uint(out, MAPPING_FILE, mapping->path);
		if (mapping->build_id)
			add_only_attribute(
				out, MAPPING_ATTRIBUTES,
				text_attribute(e,
					       catalog_text(c, "process.executable.build_id.gnu"),
					       mapping->build_id));
		protobuf_close(out, message);
	}
}

static void add_locations(struct encoder *e, struct buffer *out)
{
	struct catalog *c = &e->catalog;
	uint32_t key = catalog_text(c, "profile.frame.type");

	vec_for(location, &c->locations) {
		size_t message = protobuf_open(out, DICTIONARY_LOCATION);
		const char *type = location->kind == MODULE_KERNEL ? "kernel" : "native";

		protobuf_add_uint(out, LOCATION_MAPPING, location->mapping);
		protobuf_add_uint(out, LOCATION_ADDRESS, location->address);
		catalog_add_lines(c, location, LOCATION_LINE, out);
		if (location->mapping && location->kind != MODULE_ANONYMOUS)
			add_only_attribute(out, LOCATION_ATTRIBUTES,
					   text_attribute(e, key, catalog_text(c, type)));
		protobuf_close(out, message);
	}
}

static void add_functions(const struct catalog *c, struct buffer *out)
{
	for (uint32_t id = 0; id < c->functions.count; id++) {
		const struct catalog_function *function =
			table_get(&c->functions, struct catalog_function, id);
		size_t message = protobuf_open(out, DICTIONARY_FUNCTION);

		protobuf_add_uint(out, FUNCTION_NAME, function->name);
		protobuf_add_uint(out, FUNCTION_FILE, function->file);
		protobuf_close(out, message);
	}
}

static void add_table(struct buffer *out, uint32_t field, const struct interner *table,
		      uint32_t first)
{
	for (uint32_t id = first; id < interner_end(table); id++)
		protobuf_add_bytes(out, field, interner_get(table, id));
}

static void add_dictionary(struct encoder *e, struct buffer *out)
{
	static const uint8_t zeros[TRACE_ID_SIZE];
	size_t message = protobuf_open(out, REQUEST_DICTIONARY);

	add_mappings(e, out);
	add_locations(e, out);
	add_functions(&e->catalog, out);

	size_t no_link = protobuf_open(out, DICTIONARY_LINK);

	add_link(out, zeros, zeros);
	protobuf_close(out, no_link);
	add_table(out, DICTIONARY_LINK, &e->links, 1);
	add_table(out, DICTIONARY_STRING, &e->catalog.strings, 0);
	add_table(out, DICTIONARY_ATTRIBUTE, &e->attributes, 0);
	add_table(out, DICTIONARY_STACK, &e->stacks, 0);
	protobuf_close(out, message);
}

void otlp_encode(struct buffer *out, struct export_job *job, const otlp_pairs *resource)
{
	SCOPED(encoder_release) struct encoder e = { .job = job };

	catalog_init(&e.catalog, job);
	for (size_t i = job->samples.count; i--;) {
		uint32_t *first = vec_at(&e.first_by_bucket, job->samples.items[i].bucket);

		*vec_at(&e.next_by_sample, i) = *first;
		*first = i + 1;
	}
	add_hosts(&e, resource, out);
	add_dictionary(&e, out);
}

static struct error *write_otlp(struct export_job *job, FILE *out)
{
	SCOPED(otlp_pairs_release) otlp_pairs resource = { 0 };
	SCOPED(buffer_release) struct buffer request = { 0 };

	TRY(otlp_resource_read(&resource, NULL));
	otlp_encode(&request, job, &resource);
	fwrite(request.data, 1, request.size, out);
	return NULL;
}

const struct export_format otlp_format = {
	.name = "otlp",
	.suffixes = (const char *const[]){ ".otlp", ".otlp.pb", NULL },
	.timed = true,
	.binary = true,
	.write = write_otlp,
};
