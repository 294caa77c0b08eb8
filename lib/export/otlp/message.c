/*
 * A request has a resource for each host, and in it the planned profiles. Samples refer by
 * position to the tables of one dictionary, each of which starts with an empty entry.
 */
#include "lib/export/otlp/message.h"

#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/export/formats.h"
#include "lib/export/otlp/compact.h"
#include "lib/export/otlp/htlhash.h"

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

struct encoder {
	const struct otlp_plan *plan;
	struct export_job *job;
	struct catalog catalog;
	struct interner stacks, attributes, links; /* encoded messages */
	struct buffer scratch;
};

static void encoder_release(struct encoder *e)
{
	catalog_release(&e->catalog);
	interner_release(&e->stacks);
	interner_release(&e->attributes);
	interner_release(&e->links);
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

/* If the label `key` is `size` bytes in hex, decodes it to `out` and returns it. Otherwise NULL. */
static const struct value *find_id(const struct encoder *e, const char *key, uint8_t *out,
				   size_t size)
{
	const struct tables *tables = e->job->symbolizer->tables;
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

	otlp_plan_load_labels(e->plan, &e->catalog, bucket);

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
	return time_ns - profile->start_ns + profile->start_wall_ns;
}

/* Values are signed, and Pyroscope drops a negative one. */
static void add_values(const struct otlp_member *first, const struct otlp_member *end,
		       enum otlp_shape shape, struct buffer *out)
{
	size_t list = protobuf_open(out, SAMPLE_VALUES);
	uint64_t sum = 0;

	for (; first < end; first++) {
		uint64_t value = MIN(first->sample->period, INT64_MAX);

		sum = MIN(sum + value, INT64_MAX);
		if (shape != OTLP_SUM)
			buffer_add_varint(out, value);
	}
	if (shape == OTLP_SUM)
		buffer_add_varint(out, sum);
	protobuf_close(out, list);
}

static void add_timestamps(const struct otlp_member *first, const struct otlp_member *end,
			   const struct profile *recording, struct buffer *out)
{
	size_t list = protobuf_open(out, SAMPLE_TIMES);

	for (; first < end; first++)
		buffer_add_uint(out, wall_time_ns(recording, first->sample->time_ns),
				sizeof(uint64_t));
	protobuf_close(out, list);
}

/* All members from `first` to `end` must have the same bucket. */
static void add_samples(struct encoder *e, const struct otlp_member *first,
			const struct otlp_member *end, struct buffer *out)
{
	enum otlp_shape shape = e->plan->types.items[first->event].shape;
	SCOPED(buffer_release) struct buffer identity = { 0 };

	protobuf_add_uint(&identity, SAMPLE_STACK, stack_of(e, first->sample->bucket));
	add_labels(e, first->sample->bucket, &identity);
	for (const struct otlp_member *next; first < end; first = next) {
		size_t message = protobuf_open(out, PROFILE_SAMPLE);

		next = shape == OTLP_SINGLES ? first + 1 : end;
		buffer_add(out, identity.data, identity.size);
		if (shape != OTLP_TIMES)
			add_values(first, next, shape, out);
		if (shape != OTLP_SUM)
			add_timestamps(first, next, e->job->profile, out);
		protobuf_close(out, message);
	}
}

static void add_profile_attributes(struct encoder *e, const struct otlp_profile *profile,
				   struct buffer *out)
{
	struct catalog *c = &e->catalog;
	uint32_t name = catalog_text(c, export_event(e->job, profile->first->event)->name);
	struct value lost = { .kind = VALUE_SIGNED, .bits = profile->lost };
	size_t list = protobuf_open(out, PROFILE_ATTRIBUTES);

	buffer_add_varint(out, text_attribute(e, catalog_text(c, "prof.event"), name));
	if (profile->lost)
		buffer_add_varint(out, attribute(e, catalog_text(c, "prof.lost_samples"), &lost));
	protobuf_close(out, list);
}

static void add_profile(struct encoder *e, const struct otlp_profile *profile, struct buffer *out)
{
	const struct otlp_event_type *type = &e->plan->types.items[profile->first->event];
	size_t message = protobuf_open(out, SCOPE_PROFILES_PROFILE);

	catalog_add_value_type(&e->catalog, type->counts_ticks ? "samples" : type->name,
			       type->counts_ticks ? "count" : type->unit, PROFILE_SAMPLE_TYPE, out);
	for (const struct otlp_member *first = profile->first, *end = first; first < profile->end;
	     first = end) {
		while (end < profile->end && end->sample->bucket == first->sample->bucket)
			end++;
		add_samples(e, first, end, out);
	}
	protobuf_add_fixed64(out, PROFILE_TIME, wall_time_ns(e->job->profile, profile->start_ns));
	protobuf_add_uint(out, PROFILE_DURATION, profile->end_ns - profile->start_ns);
	if (profile->period)
		catalog_add_value_type(&e->catalog, type->name, type->unit, PROFILE_PERIOD_TYPE,
				       out);
	protobuf_add_uint(out, PROFILE_PERIOD, profile->period);
	add_profile_attributes(e, profile, out);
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

/* All of the profiles must have the same host. */
static void add_host(struct encoder *e, const struct otlp_profile *profiles, size_t count,
		     const otlp_pairs *resource, struct buffer *out)
{
	size_t message = protobuf_open(out, REQUEST_RESOURCE_PROFILES);

	add_resource(e, resource, tables_text(e->job->symbolizer->tables, profiles->first->host),
		     out);

	size_t scopes = protobuf_open(out, RESOURCE_PROFILES_SCOPES);
	size_t scope = protobuf_open(out, SCOPE_PROFILES_SCOPE);

	protobuf_add_bytes(out, SCOPE_NAME, bytes_of("prof"));
	protobuf_add_bytes(out, SCOPE_VERSION, bytes_of(e->job->version));
	protobuf_close(out, scope);
	for (size_t i = 0; i < count; i++)
		add_profile(e, &profiles[i], out);
	protobuf_close(out, scopes);
	protobuf_close(out, message);
}

static uint32_t build_id_attribute(struct encoder *e, const struct catalog_mapping *mapping)
{
	struct catalog *c = &e->catalog;
	SCOPED(buffer_release) struct buffer hash = { 0 };

	if (mapping->build_id)
		return text_attribute(e, catalog_text(c, "process.executable.build_id.gnu"),
				      mapping->build_id);
	htlhash_format(&hash, e->job->symbolizer, mapping->module);

	uint32_t key = catalog_text(c, "process.executable.build_id.htlhash");

	return text_attribute(e, key, catalog_text(c, buffer_text(&hash)));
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
		if (id)
			add_only_attribute(out, MAPPING_ATTRIBUTES, build_id_attribute(e, mapping));
		protobuf_close(out, message);
	}
}

/* The value of profile.frame.type in OpenTelemetry's semantic conventions, or NULL. */
static const char *frame_type(const struct catalog_location *location)
{
	if (location->kind == MODULE_ANONYMOUS ||
	    (location->kind == MODULE_UNKNOWN && !location->mapping))
		return NULL;
	return location->kind == MODULE_PYTHON	     ? "cpython"
	       : location->kind == MODULE_JAVA	     ? "jvm"
	       : location->kind == MODULE_JAVASCRIPT ? "v8js"
						     : module_frame_kind(location->kind);
}

static void add_locations(struct encoder *e, struct buffer *out)
{
	struct catalog *c = &e->catalog;
	uint32_t key = catalog_text(c, "profile.frame.type");

	vec_for(location, &c->locations) {
		size_t message = protobuf_open(out, DICTIONARY_LOCATION);
		const char *type = frame_type(location);

		protobuf_add_uint(out, LOCATION_MAPPING, location->mapping);
		protobuf_add_uint(out, LOCATION_ADDRESS, location->address);
		catalog_add_lines(c, location, LOCATION_LINE, out);
		if (type && location != c->locations.items)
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

void otlp_encode(struct buffer *out, const struct otlp_plan *plan,
		 const struct otlp_profile *profiles, size_t count, const otlp_pairs *resource)
{
	SCOPED(encoder_release) struct encoder e = { .plan = plan, .job = plan->job };

	otlp_plan_init_catalog(plan, &e.catalog);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && profiles[end].first->host == profiles[first].first->host)
			end++;
		add_host(&e, profiles + first, end - first, resource, out);
	}
	add_dictionary(&e, out);
}

static struct error *write_otlp(struct export_job *job, FILE *out)
{
	bool is_compact = job->otlp.detail == OTLP_DETAIL_COMPACT;
	SCOPED(series_limiter_release)
	struct series_limiter series = series_limiter_of(job->otlp.max_series);
	SCOPED(otlp_pairs_release) otlp_pairs resource = { 0 };
	SCOPED(otlp_plan_release) struct otlp_plan plan = { 0 };
	SCOPED(buffer_release) struct buffer request = { 0 };

	TRY(otlp_resource_read(&resource, NULL));
	if (is_compact)
		otlp_compact(job, &resource, &series);
	if (series.warning)
		vec_push(&job->caveats, MOVE(series.warning));
	otlp_plan_init(&plan, job, is_compact);
	otlp_encode(&request, &plan, plan.profiles.items, plan.profiles.count, &resource);
	fwrite(request.data, 1, request.size, out);
	return NULL;
}

const struct export_format otlp_format = {
	.name = "otlp",
	.suffixes = (const char *const[]){ ".otlp", ".otlp.pb", NULL },
	.timed = true,
	.needs_date = true,
	.binary = true,
	.write = write_otlp,
};
