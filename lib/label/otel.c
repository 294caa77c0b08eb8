#include "lib/label/otel.h"

#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/include/prof/labels.h"
#include "lib/process/procfs.h"

#include <fcntl.h>

#define RETRY_AFTER_NS (20 * NS_PER_MS)

enum {
	LARGEST_PAYLOAD = 1 << 20,
	MAX_KEYS = 256,
	MAX_RESOURCE_ATTRIBUTES = 16
};

struct context_header {
	char magic[8];
	uint32_t version, size;
	uint64_t published_ns; /* 0 while it is being written */
	uint64_t payload_addr;
};

void otel_process_release(struct otel_process *process)
{
	buffer_release(&process->payload);
	vec_release(&process->keys);
	vec_release(&process->resource);
}

/* A KeyValue has the key in field 1, and in field 2 an AnyValue, whose field 1 is a string. */
static void parse_thread_setting(struct otel_process *process, struct bytes pair)
{
	enum {
		ARRAY_VALUE = 5
	};
	struct bytes key = protobuf_bytes(pair, 1), value = protobuf_bytes(pair, 2), item;

	if (bytes_equal(key, bytes_of("threadlocal.schema_version")))
		process->has_other_schema =
			!bytes_equal(protobuf_bytes(value, 1), bytes_of("tlsdesc_v1_dev")) &&
			!bytes_equal(protobuf_bytes(value, 1), bytes_of("tls_v1"));
	if (!bytes_equal(key, bytes_of("threadlocal.attribute_key_map")))
		return;
	for (struct cursor c = cursor_of(protobuf_bytes(value, ARRAY_VALUE));
	     process->keys.count < MAX_KEYS && protobuf_next(&c, 1, &item);)
		vec_push(&process->keys, protobuf_bytes(item, 1));
}

void otel_process_parse(struct otel_process *process, struct bytes payload)
{
	struct bytes pair;

	process->payload.size = process->keys.count = process->resource.count = 0;
	process->has_other_schema = false;
	buffer_add(&process->payload, payload.data, payload.size);
	payload = buffer_bytes(&process->payload);
	for (struct cursor c = cursor_of(payload); protobuf_next(&c, 2, &pair);)
		parse_thread_setting(process, pair);
	for (struct cursor c = cursor_of(protobuf_bytes(payload, 1));
	     process->resource.count < MAX_RESOURCE_ATTRIBUTES && protobuf_next(&c, 1, &pair);) {
		struct field label = { .key = protobuf_bytes(pair, 1),
				       .kind = VALUE_TEXT,
				       .text = protobuf_bytes(protobuf_bytes(pair, 2), 1) };

		if (label.text.size && label.text.size <= PROF_VALUE_MAX)
			vec_push(&process->resource, label);
	}
}

struct finder {
	struct record_sink sink;
	uint64_t addr;
};

static struct error *look_at_mapping(struct record_sink *sink, const struct record *record)
{
	const char *name = record->mmap.path.data;

	if (text_starts_with(name, "/memfd:OTEL_CTX") ||
	    text_starts_with(name, "[anon_shmem:OTEL_CTX]") ||
	    text_starts_with(name, "[anon:OTEL_CTX]"))
		CONTAINER_OF(sink, struct finder, sink)->addr = record->mmap.start;
	return NULL;
}

static bool read_header(int memory, uint64_t addr, struct context_header *out)
{
	return pread(memory, out, sizeof(*out), (off_t)addr) == sizeof(*out) &&
	       !memcmp(out->magic, "OTEL_CTX", sizeof(out->magic)) && out->version == 2 &&
	       out->published_ns && out->size <= LARGEST_PAYLOAD;
}

void otel_process_refresh(struct otel_process *process, uint32_t pid, string_vec *keep)
{
	struct finder finder = { .sink = { look_at_mapping } };
	struct context_header before, after;

	if (clock_now_ns() - process->tried_ns < RETRY_AFTER_NS)
		return;
	process->tried_ns = clock_now_ns();
	error_free(procfs_describe_mappings(pid, &finder.sink));

	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/mem", pid);
	SCOPED(drop_fd) int memory = finder.addr ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (memory < 0 || !read_header(memory, finder.addr, &before))
		return;

	SCOPED(drop_memory) void *payload = xmalloc(before.size);

	if (pread(memory, payload, before.size, (off_t)before.payload_addr) != before.size ||
	    !read_header(memory, finder.addr, &after) || after.published_ns != before.published_ns)
		return;
	vec_push(keep, (char *)process->payload.data);
	process->payload = (struct buffer){ 0 };
	otel_process_parse(process, (struct bytes){ payload, before.size });
}
