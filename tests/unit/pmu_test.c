/* Hardware events, on a made-up sysfs tree and with a made-up kernel, so that no PMU is needed. */
#include "lib/count/counters.h"
#include "lib/event/builder.h"
#include "tests/unit/check.h"

#include <ftw.h>

static char folder[] = "/tmp/prof-pmu-XXXXXX";

static void put(const char *name, const char *text)
{
	SCOPED(drop_memory) char *path = xasprintf("%s/%s", folder, name);

	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}

	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static int make_hybrid_machine(void **state UNUSED)
{
	if (!mkdtemp(folder))
		return 1;
	put("cpu_core/type", "4");
	put("cpu_core/cpus", "0-3");
	put("cpu_core/format/event", "config:0-7,32-35");
	put("cpu_core/format/umask", "config:8-15");
	put("cpu_core/format/inv", "config:23");
	put("cpu_core/format/ldlat", "config1:0-15");
	put("cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	put("cpu_atom/type", "10");
	put("cpu_atom/cpus", "4-7");
	put("power/type", "23");
	put("power/cpumask", "0");
	put("power/format/event", "config:0-7");
	put("power/events/energy-pkg", "event=0x02");
	put("power/events/energy-pkg.scale", "0.25");
	put("power/events/energy-pkg.unit", "Joules");
	return setenv("LIBPFM_FORCE_PMU", "skl", 1);
}

static int remove_one(const char *path, const struct stat *st UNUSED, int type UNUSED,
		      struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_machine(void **state UNUSED)
{
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* AMD's precise sampling is done by IBS, which can exclude nothing. */
static int like_amd(const struct perf_event_attr *attr)
{
	return attr->precise_ip > 2 ||
			       (attr->precise_ip && (attr->exclude_hv || attr->exclude_idle))
		       ? EINVAL
		       : 0;
}

static struct error *build(struct event_list *list, const char *text, bool only_counts)
{
	SCOPED(event_specs_release) event_specs specs = { 0 };

	event_list_release(list);
	TRY(event_specs_parse(&specs, text));
	return event_list_build(list, &(struct event_request){ .specs = &specs,
							       .trial = like_amd,
							       .pmu_folder = folder,
							       .only_counts = only_counts });
}

static const struct kernel_event *part(const struct event_list *list, size_t event, size_t index)
{
	assert_true(index < list->events.items[event].kernel_events.count);
	return &list->events.items[event].kernel_events.items[index];
}

TEST(terms_go_to_the_bits_that_sysfs_names)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

	assert_ok(
		build(&list,
		      "cpu_core/event=0x1c2,umask=3,inv,period=5000/u,cpu_core/mem-loads,ldlat=30/",
		      false));
	assert_string_equal(list.events.items[0].name, "cpu_core/event=0x1c2,umask=3,inv/u");
	assert_int_equal(part(&list, 0, 0)->attr.config, 0x1008003c2);
	assert_int_equal(part(&list, 0, 0)->attr.sample_period, 5000);
	assert_true(part(&list, 0, 0)->attr.exclude_kernel);
	assert_int_equal(part(&list, 1, 0)->attr.config, 0x1cd);
	assert_int_equal(part(&list, 1, 0)->attr.config1, 30);
	assert_fails(build(&list, "cpu_core/umask=256/", false), "has only 8 bits");
	assert_fails(build(&list, "cpu_core/mask=1/", false), "use event=, inv=, ldlat=, umask=");
	assert_fails(build(&list, "cpu_core/event=x/", false), "not a number");
	assert_fails(build(&list, "cpu/event=1/", false), "it has cpu_atom, cpu_core, power");
}

TEST(a_generic_or_raw_event_gets_one_part_for_each_kind_of_core)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

	assert_ok(build(&list, "instructions,r1a8,cpu_atom/cycles/", false));
	assert_int_equal(part(&list, 0, 0)->attr.config, 10ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(part(&list, 0, 1)->attr.config, 4ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_true(part(&list, 1, 0)->attr.type == 10 && part(&list, 1, 1)->attr.type == 4);
	assert_true(kernel_event_runs_on(part(&list, 1, 0), 4));
	assert_false(kernel_event_runs_on(part(&list, 1, 1), 4));
	assert_int_equal(list.events.items[2].kernel_events.count, 1);
	assert_int_equal(part(&list, 2, 0)->attr.config, 10ULL << 32);
}

TEST(a_precise_event_excludes_nothing_that_was_not_asked_for)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

	assert_ok(build(&list, "cycles:pp", false));
	assert_string_equal(list.events.items[0].name, "cycles");
	assert_int_equal(part(&list, 0, 0)->attr.precise_ip, 2);
	assert_fails(build(&list, "cycles:ppp", false), "use fewer ':p'");
}

TEST(an_uncore_event_is_counted_with_its_scale_but_not_sampled)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

	assert_ok(build(&list, "power/energy-pkg/", true));
	assert_true(part(&list, 0, 0)->is_uncore && list.events.items[0].scale.factor == 0.25);
	assert_string_equal(list.events.items[0].scale.unit, "Joules");
	assert_fails(build(&list, "power/energy-pkg/", false), "use 'prof stat -a'");
}

TEST(libpfm4_encodes_the_names_of_the_vendor_and_of_perf)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

#ifndef __x86_64__
	skip(); /* libpfm4 has only the tables of its own architecture */
#endif
	assert_ok(build(&list, "{L2_RQSTS:MISS,br_misp_retired.conditional}:u,cs", true));
	assert_int_equal(part(&list, 0, 0)->attr.config & 0xffff, 0x3f24);
	assert_int_equal(part(&list, 1, 0)->attr.config & 0xffff, 0x01c5);
	assert_true(part(&list, 1, 0)->attr.exclude_kernel);
	assert_true(list.events.items[0].group && !list.events.items[2].group);
	assert_int_equal(list.events.items[0].group, list.events.items[1].group);
	assert_fails(build(&list, "L2_RQSTS:NONESUCH", true), "'prof list hw' shows its forms");
}

TEST(a_multiplexed_count_is_scaled_without_overflow)
{
	assert_int_equal(reading_scaled(&(struct reading){ 300, 1000, 250 }), 1200);
	assert_int_equal(reading_scaled(&(struct reading){ 1ULL << 50, 1ULL << 41, 1ULL << 40 }),
			 1ULL << 51);
	assert_int_equal(reading_scaled(&(struct reading){ 7, 1000, 1000 }), 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terms_go_to_the_bits_that_sysfs_names),
		cmocka_unit_test(a_generic_or_raw_event_gets_one_part_for_each_kind_of_core),
		cmocka_unit_test(a_precise_event_excludes_nothing_that_was_not_asked_for),
		cmocka_unit_test(an_uncore_event_is_counted_with_its_scale_but_not_sampled),
		cmocka_unit_test(libpfm4_encodes_the_names_of_the_vendor_and_of_perf),
		cmocka_unit_test(a_multiplexed_count_is_scaled_without_overflow),
	};

	return cmocka_run_group_tests(tests, make_hybrid_machine, remove_machine);
}
