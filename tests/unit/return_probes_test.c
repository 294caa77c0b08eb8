#include "lib/arch/host.h"
#include "lib/capture/return_probes.h"
#include "tests/unit/check.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static bool is_refused(bool has_return_probes, struct target target, const char *release)
{
	struct event event = { .name = "func:f", .has_return_probes = has_return_probes };
	struct event_list events = { .events = { &event, 1, 1 } };
	SCOPED(drop_error) struct error *err = return_probes_check(&events, &target, release);

	return err != NULL;
}

TEST(return_probes_are_refused_only_where_a_seccomp_filter_could_kill_the_target)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	const struct target machine = { .whole_machine = true }, command = { 0 };
	bool is_x86 = HOST_MACHINE == EM_X86_64;

	assert_int_equal(is_refused(true, machine, "6.11.0-29-generic"), is_x86);
	assert_int_equal(is_refused(true, machine, "6.13.2"), is_x86);
	assert_false(is_refused(true, machine, "6.12.14"));
	assert_false(is_refused(true, machine, "6.1.12"));
	assert_false(is_refused(false, machine, "6.12.13"));
	assert_int_equal(is_refused(true, command, "6.12.13"), is_x86 && prctl(PR_GET_SECCOMP) > 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }))
		assert_int_equal(is_refused(true, command, "6.12.13"), is_x86);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			return_probes_are_refused_only_where_a_seccomp_filter_could_kill_the_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
