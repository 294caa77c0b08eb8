#include "lib/base/text.h"
#include "lib/capture/losses.h"
#include "lib/query/caveats.h"
#include "tests/unit/check.h"

/* What the kernel and the recorder know at the end of a recording of one event on one CPU. */
struct final_state {
	struct descriptor_values kernel;
	uint64_t received;  /* samples */
	uint64_t announced; /* by PERF_RECORD_LOST */
	bool may_hide_loss;
};

static struct event_losses final_losses(struct event *event, struct perf_event_attr attr,
					struct final_state state)
{
	struct event_list events = { .events = { event, 1, 1 }, .support.lost_counts = true };
	struct channel channel = { .attr = attr, .ring = RING_SAMPLES, .event = event };
	struct ring rings[RING_CLASSES] = { [RING_SAMPLES].may_hide_loss = state.may_hide_loss };
	struct descriptor descriptor = { .fd = -1, .last = state.kernel };
	uint32_t cpu = 0;
	struct descriptors d = { .channels = { &channel, 1, 1 },
				 .cpus = { &cpu, 1, 1 },
				 .rings = { rings, RING_CLASSES, RING_CLASSES },
				 .all = { &descriptor, 1, 1 } };
	SCOPED(losses_release) struct capture_losses losses;

	losses_init(&losses, &events);
	losses.events.items[0].received = state.received;
	map_put(&d.by_id, 7, 1);
	if (state.announced)
		losses_note(
			&losses, &d,
			&(struct record){ .kind = RECORD_LOST, .id = 7, .lost = state.announced });
	losses_update(&losses, &d, true);
	map_release(&d.by_id);
	return losses.events.items[0];
}

/* The losses of a software event. */
static struct event_losses settle(uint64_t config, uint64_t counted, uint64_t announced,
				  bool may_hide_loss)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = config };
	struct final_state state = { .kernel.lost = counted,
				     .announced = announced,
				     .may_hide_loss = may_hide_loss };

	return final_losses(&(struct event){ .kind = EVENT_COUNTER }, attr, state);
}

#define assert_split(losses, lost_, skipped_)             \
	do {                                              \
		struct event_losses got_ = (losses);      \
		assert_int_equal(got_.lost, lost_);       \
		assert_int_equal(got_.skipped, skipped_); \
	} while (0)

TEST(timer_losses_that_no_lost_record_announced_count_as_skipped)
{
	assert_split(settle(PERF_COUNT_SW_CPU_CLOCK, 218, 0, false), 0, 218);
	assert_split(settle(PERF_COUNT_SW_TASK_CLOCK, 218, 200, false), 200, 18);
	assert_split(settle(PERF_COUNT_SW_CPU_CLOCK, 218, 500, false), 218, 0);
}

TEST(all_losses_count_as_lost_if_the_ring_ended_full)
{
	assert_split(settle(PERF_COUNT_SW_CPU_CLOCK, 218, 0, true), 218, 0);
}

TEST(only_timer_events_have_skipped_ticks)
{
	assert_split(settle(PERF_COUNT_SW_PAGE_FAULTS, 218, 0, false), 218, 0);
}

/* The losses of a function probe on one CPU, which has been removed after 100 records. */
static uint64_t lost_hits(uint64_t counted, uint64_t lost_by_kernel)
{
	struct kernel_event probe = { .attr.sample_period = 1 };
	struct event event = { .kind = EVENT_FUNCTION, .kernel_events = { &probe, 1, 1 } };
	struct final_state state = { .kernel = { .count = counted, .lost = lost_by_kernel },
				     .received = 100 };

	return final_losses(&event, probe.attr, state).lost;
}

TEST(a_hit_in_progress_when_its_probe_is_disabled_is_not_lost)
{
	assert_int_equal(lost_hits(100, 0), 0);
	assert_int_equal(lost_hits(101, 0), 0);
	assert_int_equal(lost_hits(101, 1), 1);
	assert_int_equal(lost_hits(108, 7), 7);
	assert_int_equal(lost_hits(102, 0), 2);
}

/* The warning for an event with 1,000 ticks. The caller frees it. */
static char *warning_of(uint64_t skipped, uint32_t frequency)
{
	struct profile_event event = { .name = "cpu-clock",
				       .skipped = skipped,
				       .sampling.frequency = frequency };
	SCOPED(string_vec_release) string_vec warnings = { 0 };

	caveats_of_event(&warnings, &event, &(struct slice){ 0 }, 1000 - skipped);
	assert_in_range(warnings.count, 0, 1);
	return xstrdup(warnings.count ? warnings.items[0] : "");
}

TEST(many_skipped_ticks_get_the_remedy_for_how_the_rate_was_given)
{
	SCOPED(drop_memory) char *few = warning_of(4, 999);
	SCOPED(drop_memory) char *by_frequency = warning_of(20, 999);
	SCOPED(drop_memory) char *by_period = warning_of(20, 0);

	assert_string_equal(few, "");
	assert_true(
		text_starts_with(by_frequency, "the kernel skipped 20 ticks of cpu-clock (2.0%)"));
	assert_non_null(strstr(by_frequency, "; lower -F"));
	assert_non_null(strstr(by_period, "their time is missing; raise -c"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timer_losses_that_no_lost_record_announced_count_as_skipped),
		cmocka_unit_test(all_losses_count_as_lost_if_the_ring_ended_full),
		cmocka_unit_test(only_timer_events_have_skipped_ticks),
		cmocka_unit_test(a_hit_in_progress_when_its_probe_is_disabled_is_not_lost),
		cmocka_unit_test(many_skipped_ticks_get_the_remedy_for_how_the_rate_was_given),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
