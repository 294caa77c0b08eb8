/* OpenTelemetry's process context, as this very process publishes it. */
#include "lib/label/otel.h"

#include "tests/unit/check.h"

#include <sys/mman.h>

/* A ProcessContext message whose one thread attribute has a name of one letter. */
#define CONTEXT(name) \
	"\x12\x28\x0a\x1dthreadlocal.attribute_key_map\x12\x07\x2a\x05\x0a\x03\x0a\x01" name

static void publish(const char *payload)
{
	const struct {
		char magic[8];
		uint32_t version, size;
		uint64_t published_ns;
		const char *payload;
	} header = { "OTEL_CTX", 2, strlen(payload), 1, payload };
	SCOPED(drop_fd) int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC);

	assert_int_equal(write(fd, &header, sizeof(header)), sizeof(header));
	assert_true(mmap(NULL, sizeof(header), PROT_READ, MAP_PRIVATE, fd, 0) != MAP_FAILED);
}

TEST(a_key_that_a_label_has_borrowed_outlives_a_refresh)
{
	SCOPED(otel_process_release) struct otel_process process = { 0 };
	SCOPED(string_vec_release) string_vec keep = { 0 };

	otel_process_parse(&process, bytes_of(CONTEXT("x")));

	struct bytes borrowed = process.keys.items[0];

	publish(CONTEXT("y"));
	otel_process_refresh(&process, getpid(), &keep);
	assert_bytes(process.keys.items[0], "y");
	assert_bytes(borrowed, "x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_key_that_a_label_has_borrowed_outlives_a_refresh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
