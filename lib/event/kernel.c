#include "lib/event/kernel.h"

#include "lib/base/capability.h"
#include "lib/base/io.h"

#include <linux/capability.h>
#include <sys/syscall.h>

int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags)
{
	struct perf_event_attr copy = *attr; /* the kernel writes to it on E2BIG */

	copy.size = sizeof(copy);
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_try(const struct perf_event_attr *attr)
{
	struct perf_event_attr idle = *attr;

	idle.disabled = 1;

	SCOPED(drop_fd) int fd = perf_open(&idle, 0, -1, -1, 0);

	return fd < 0 ? errno : 0;
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

long kernel_paranoia(void)
{
	return io_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
}

static struct error *explain_open_error(int errnum)
{
	struct error *err = error_from_errno(errnum, "cannot sample");

	if (errnum == ENOSYS)
		return error_advise(
			err,
			"use a kernel with CONFIG_PERF_EVENTS, outside any sandbox that hides it");
	if (errnum != EACCES && errnum != EPERM)
		return err;
	if (kernel_paranoia() > 2 && geteuid())
		return error_advise(
			err,
			"kernel.perf_event_paranoid is %ld, so use sudo, or run 'sudo sysctl kernel.perf_event_paranoid=2'",
			kernel_paranoia());
	return error_advise(
		err,
		"a security policy forbids perf_event_open; in a container, add --cap-add PERFMON");
}

struct error *kernel_support_probe(struct kernel_support *out, perf_trial *trial)
{
	struct perf_event_attr attr = perf_dummy_attr();
	int errnum = trial(&attr);

	if (errnum)
		return explain_open_error(errnum);
	attr.exclude_kernel = 0;
	out->kernel_samples = !trial(&attr);

	attr = perf_dummy_attr();
	attr.read_format = PERF_FORMAT_LOST;
	out->lost_counts = !trial(&attr);

	attr = perf_dummy_attr();
	attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	out->inherited_reads = !trial(&attr);

	attr = perf_dummy_attr();
	attr.build_id = 1;
	out->mmap_build_ids = !trial(&attr);

	attr = perf_dummy_attr();
	attr.sample_type = PERF_SAMPLE_CGROUP;
	out->cgroups = !trial(&attr);
	return NULL;
}
