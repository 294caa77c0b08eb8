#include "lib/base/buffer.h"
#include "lib/record/order.h"
#include "tests/unit/check.h"

#include <sys/mman.h>

static const struct record_layout layout = {
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
		       PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
	.regs_mask = 0x5,
	.fixed_period = 1000,
	.sample_id_all = true,
};

#define PAIR(first, second) ((uint64_t)(second) << 32 | (first))
#define HEADER(type, misc) PAIR(type, misc)
#define TRAILER PAIR(7, 8), 555, 3, 42 /* thread, time, CPU, identifier */
#define WORDS(array) ((struct bytes){ array, sizeof(array) })

enum {
	CHAIN_LENGTH_AT = 6,
	STACK_SIZE_AT = 13,
	STACK_USED_AT = 16
};

/* clang-format off */
static const uint64_t sample[] = {
	HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL),
	42, 0x1234, PAIR(7, 8), 555, 3,      /* identifier, address, thread, time, CPU */
	2, PERF_CONTEXT_KERNEL, 0x1234,      /* the call chain */
	PAIR(4, 0x64636261),                 /* raw data: "abcd" */
	PERF_SAMPLE_REGS_ABI_64, 0xa0, 0xa2, /* registers */
	16, 0xb0, 0xb1, 8,                   /* the stack's room, contents and used size */
};

static const uint64_t mapping[] = {
	HEADER(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID),
	PAIR(7, 8), 0x1000, 0x2000, 0x3000,  /* thread, start, size, file offset */
	PAIR(3, 0x7a636261), 0, 0,           /* a build ID of three bytes: "abc" */
	PAIR(PROT_READ | PROT_EXEC, MAP_PRIVATE),
	0x782f,                              /* "/x" */
	TRAILER,
};
/* clang-format on */

static const uint64_t exec[] = { HEADER(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC), PAIR(7, 7),
				 0x6873, TRAILER };
static const uint64_t birth[] = { HEADER(PERF_RECORD_FORK, 0), PAIR(9, 7), PAIR(10, 8), 555,
				  TRAILER };
static const uint64_t loss[] = { HEADER(PERF_RECORD_LOST, 0), 42, 17, TRAILER };

static void check_sample(const struct record *r)
{
	assert_int_equal(r->kind, RECORD_SAMPLE);
	assert_int_equal(PAIR(r->pid, r->tid), PAIR(7, 8));
	assert_int_equal(r->time_ns, 555);
	assert_int_equal(r->cpu, 3);
	assert_int_equal(r->sample.ip, 0x1234);
	assert_int_equal(r->sample.period, 1000);
	assert_true(r->sample.in_kernel && !r->sample.stack_full);
	assert_true(bytes_equal(r->sample.chain, (struct bytes){ &sample[7], 16 }));
	assert_bytes(r->sample.raw, "abcd");
	assert_true(bytes_equal(r->sample.regs, (struct bytes){ &sample[11], 16 }));
	assert_true(bytes_equal(r->sample.stack, (struct bytes){ &sample[14], 8 }));
}

TEST(a_sample_is_decoded_and_its_copy_outlives_the_ring)
{
	SCOPED(drop_memory) void *ring = xcopy(sample, sizeof(sample));
	struct record r;

	assert_ok(record_decode((struct bytes){ ring, sizeof(sample) }, &layout, &r));
	check_sample(&r);

	SCOPED(drop_memory) void *memory = xmalloc(record_copy_size(&r));
	const struct record *copy = record_copy(memory, &r);

	memset(ring, 0, sizeof(sample));
	check_sample(copy);
	assert_int_equal(record_identifier(WORDS(sample)), 42);
}

TEST(other_records_are_decoded_with_their_trailer)
{
	struct record r;

	assert_ok(record_decode(WORDS(mapping), &layout, &r));
	assert_true(r.kind == RECORD_MMAP && r.mmap.executable && r.time_ns == 555 && r.cpu == 3);
	assert_true(r.mmap.start == 0x1000 && r.mmap.size == 0x2000 &&
		    r.mmap.file_offset == 0x3000);
	assert_bytes(build_id_bytes(&r.mmap.build_id), "abc");
	assert_bytes(r.mmap.path, "/x");
	assert_int_equal(record_identifier(WORDS(mapping)), 42);

	assert_ok(record_decode(WORDS(exec), &layout, &r));
	assert_true(r.kind == RECORD_COMM && r.comm.exec && r.tid == 7);
	assert_bytes(r.comm.name, "sh");

	assert_ok(record_decode(WORDS(birth), &layout, &r));
	assert_true(r.kind == RECORD_FORK && r.pid == 9 && r.tid == 10);
	assert_true(r.task.parent_pid == 7 && r.task.parent_tid == 8);

	assert_ok(record_decode(WORDS(loss), &layout, &r));
	assert_true(r.kind == RECORD_LOST && r.lost == 17);
}

static void check_cuts(struct bytes whole, size_t padding)
{
	struct record r;

	for (size_t size = 0; size < whole.size - padding; size++) {
		/* On the heap, where a sanitizer sees a read beyond the end. */
		SCOPED(drop_memory) void *cut = xcopy(whole.data, size);

		assert_fails(record_decode((struct bytes){ cut, size }, &layout, &r),
			     "ends before");
	}
}

TEST(a_record_cut_at_any_length_is_refused)
{
	check_cuts(WORDS(sample), 0);
	check_cuts(WORDS(mapping), 5);
	check_cuts(WORDS(exec), 5);
	check_cuts(WORDS(birth), 0);
	check_cuts(WORDS(loss), 0);
}

static struct error *decode_changed(size_t at, uint64_t value, struct record *out)
{
	static uint64_t changed[ARRAY_SIZE(sample)];

	memcpy(changed, sample, sizeof(sample));
	changed[at] = value;
	return record_decode(WORDS(changed), &layout, out);
}

TEST(oversized_counts_reach_no_further_than_the_record)
{
	struct record r;

	assert_fails(decode_changed(CHAIN_LENGTH_AT, (UINT64_C(1) << 61) + 2, &r), "ends before");
	assert_fails(decode_changed(STACK_SIZE_AT, UINT64_MAX, &r), "ends before");
	assert_ok(decode_changed(STACK_USED_AT, UINT64_MAX, &r));
	assert_int_equal(r.sample.stack.size, 16);
	assert_true(r.sample.stack_full);
}

struct checker {
	struct record_sink sink;
	uint64_t count, time_ns, arrival;
};

static struct error *check_order(struct record_sink *sink, const struct record *record)
{
	struct checker *c = CONTAINER_OF(sink, struct checker, sink);

	assert_true(record->time_ns > c->time_ns ||
		    (record->time_ns == c->time_ns && record->id > c->arrival));
	c->time_ns = record->time_ns;
	c->arrival = record->id;
	c->count++;
	return NULL;
}

TEST(records_from_many_cpus_come_out_in_time_order_and_none_too_soon)
{
	SCOPED(record_order_release) struct record_order order = { 0 };
	struct checker checker = { .sink = { check_order } };
	uint64_t seed = 1, arrivals = 0;

	for (uint64_t vouched_ns = 100; vouched_ns <= 1000; vouched_ns += 100) {
		for (int cpu = 0; cpu < 4; cpu++) {
			struct record_block *block = record_block_new();

			for (int i = 0; i < 200; i++)
				record_block_add(
					block,
					&(struct record){ .id = ++arrivals,
							  .time_ns = vouched_ns - 99 +
								     random_below(&seed, 250) });
			record_order_add(&order, block);
		}
		assert_ok(record_order_flush(&order, vouched_ns, &checker.sink));
		assert_int_equal(checker.time_ns, vouched_ns);
	}
	assert_ok(record_order_flush(&order, UINT64_MAX, &checker.sink));
	assert_int_equal(checker.count, arrivals);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_is_decoded_and_its_copy_outlives_the_ring),
		cmocka_unit_test(other_records_are_decoded_with_their_trailer),
		cmocka_unit_test(a_record_cut_at_any_length_is_refused),
		cmocka_unit_test(oversized_counts_reach_no_further_than_the_record),
		cmocka_unit_test(records_from_many_cpus_come_out_in_time_order_and_none_too_soon),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
