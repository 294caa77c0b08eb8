/* OpenTelemetry's thread context, with the process context that names its attributes. */
#include "rotate.h"

#include <string.h>
#include <sys/mman.h>

struct __attribute__((packed)) record {
	uint8_t trace_id[16], span_id[8], valid, flags;
	uint16_t size;
	char attributes[32];
};

__thread const struct record *otel_thread_ctx_v1;

/* A ProcessContext message: a resource with one attribute, the schema, and two keys. */
static const char payload[] = "\x0a\x18"
			      "\x0a\x16"
			      "\x0a\x0c"
			      "service.name"
			      "\x12\x06"
			      "\x0a\x04"
			      "shop"
			      "\x12\x2e"
			      "\x0a\x1a"
			      "threadlocal.schema_version"
			      "\x12\x10"
			      "\x0a\x0e"
			      "tlsdesc_v1_dev"
			      "\x12\x36"
			      "\x0a\x1d"
			      "threadlocal.attribute_key_map"
			      "\x12\x15"
			      "\x2a\x13"
			      "\x0a\x07\x0a\x05"
			      "route"
			      "\x0a\x08\x0a\x06"
			      "tenant";

static int publish_process(void)
{
	struct header {
		char magic[8];
		uint32_t version, size;
		uint64_t published_ns;
		const void *payload;
	} * header;
	int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, sizeof(*header)))
		return 1;
	header = mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (header == MAP_FAILED)
		return 1;
	*header = (struct header){ "OTEL_CTX", 2, sizeof(payload) - 1, 1, payload };
	return 0;
}

static void one_round(void)
{
	/* Of two values for one key, the last counts. */
	static const struct record acme = { { 0xac, [15] = 1 },	      { [7] = 0xa }, 1, 1, 17,
					    "\1\5stale\0\2/a\1\4acme" };
	static const struct record globex = { { 0x61, [15] = 2 }, { [7] = 0xb }, 1, 1, 8,
					      "\1\6globex" };
	static const struct record invalid = { { 1 }, { 1 }, 0, 1, 7, "\1\5stale" };

	struct record current = acme; /* edited in place */

	otel_thread_ctx_v1 = &current;
	for_acme();
	current = globex;
	for_globex();
	current = invalid;
	for_nobody();
	otel_thread_ctx_v1 = NULL;
}

WORKLOAD
{
	return publish_process() || rotate_everywhere(ROTATE_MS);
}
