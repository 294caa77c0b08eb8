/* Which sample gets which of the attachments that BPF has sent. */
#include "lib/bpf/attachments.h"
#include "tests/unit/check.h"

static void attach(struct attachment_store *store, struct record record, enum bpf_output output,
		   enum attachment_type type, const char *text)
{
	SCOPED(buffer_release) struct buffer raw = { 0 };
	struct record_layout layout = { .role = ROLE_ATTACHMENT, .kernel_event = output };

	buffer_add_uint(&raw, type, sizeof(uint64_t));
	buffer_add_text(&raw, text);
	record.kind = RECORD_SAMPLE;
	record.layout = &layout;
	record.sample.raw = buffer_bytes(&raw);
	attachment_store_apply(store, &record);
}

static struct record on(uint32_t cpu, uint32_t tid)
{
	return (struct record){ .cpu = cpu, .tid = tid };
}

static struct bytes take_labels(struct attachment_store *store, struct record record, bool is_hit)
{
	return attachment_store_take(store, &record, is_hit).by_type[ATTACHMENT_LABELS];
}

TEST(threads_never_share_a_slot_whatever_their_ids)
{
	SCOPED(attachment_store_release) struct attachment_store store = { 0 };

	attach(&store, on(0, 1000), OUTPUT_SAMPLES, ATTACHMENT_LABELS, "first");
	attach(&store, on(1, 1000 + 1024), OUTPUT_SAMPLES, ATTACHMENT_LABELS, "second");
	assert_bytes(take_labels(&store, on(0, 1000), false), "first");
	assert_bytes(take_labels(&store, on(1, 1000 + 1024), false), "second");
	assert_int_equal(take_labels(&store, on(0, 1000), false).size, 0);
}

TEST(a_hit_keeps_its_attachments_when_it_is_preempted_and_moved)
{
	SCOPED(attachment_store_release) struct attachment_store store = { 0 };

	attach(&store, on(0, 7), OUTPUT_HITS, ATTACHMENT_LABELS, "hit");
	attach(&store, on(0, 7), OUTPUT_SAMPLES, ATTACHMENT_LABELS, "sample");
	attach(&store, on(0, 8), OUTPUT_HITS, ATTACHMENT_LABELS, "other");
	assert_bytes(take_labels(&store, on(0, 7), false), "sample");
	assert_bytes(take_labels(&store, on(0, 8), true), "other");
	assert_bytes(take_labels(&store, on(1, 7), true), "hit");
}

TEST(attachments_whose_sample_never_came_go_to_no_other)
{
	SCOPED(attachment_store_release) struct attachment_store store = { 0 };
	struct record hit = on(0, 7);

	attach(&store, hit, OUTPUT_HITS, ATTACHMENT_HIT, "stale");
	attach(&store, hit, OUTPUT_HITS, ATTACHMENT_LABELS, "stale");
	attach(&store, hit, OUTPUT_HITS, ATTACHMENT_LABELS, "fresh");

	struct attachments taken = attachment_store_take(&store, &hit, true);
	assert_int_equal(taken.by_type[ATTACHMENT_HIT].size, 0);
	assert_bytes(taken.by_type[ATTACHMENT_LABELS], "fresh");

	attach(&store, on(2, 7), OUTPUT_SAMPLES, ATTACHMENT_LABELS, "stale");
	assert_int_equal(take_labels(&store, on(2, 8), false).size, 0);
	attachment_store_apply(&store, &(struct record){ .kind = RECORD_LOST, .cpu = 2 });
	assert_int_equal(take_labels(&store, on(2, 7), false).size, 0);
}

/* The size of the extra memory of a hit at `ip`, after BPF has run at the address "88888888". */
static size_t extra_memory_at(uint64_t ip)
{
	SCOPED(attachment_store_release) struct attachment_store store = { 0 };
	const uint64_t second_stack[] = { ATTACHMENT_SECOND_STACK, 0x1000, 8, 42 };
	struct record_layout layout = { .role = ROLE_ATTACHMENT, .kernel_event = OUTPUT_HITS };
	struct record hit = { .tid = 7, .sample = { .ip = ip, .stack = bytes_of("a stack") } };

	attachment_store_apply(
		&store, &(struct record){ .kind = RECORD_SAMPLE,
					  .tid = 7,
					  .layout = &layout,
					  .sample.raw = { second_stack, sizeof(second_stack) } });
	attach(&store, hit, OUTPUT_HITS, ATTACHMENT_LABELS, "88888888");
	attachment_store_take(&store, &hit, true);
	return hit.sample.extra_memory.size;
}

TEST(a_second_stack_goes_only_to_the_hit_that_it_was_copied_at)
{
	assert_int_equal(extra_memory_at(load_u64("88888888")), 3 * sizeof(uint64_t));
	assert_int_equal(extra_memory_at(1), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_never_share_a_slot_whatever_their_ids),
		cmocka_unit_test(a_hit_keeps_its_attachments_when_it_is_preempted_and_moved),
		cmocka_unit_test(attachments_whose_sample_never_came_go_to_no_other),
		cmocka_unit_test(a_second_stack_goes_only_to_the_hit_that_it_was_copied_at),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
