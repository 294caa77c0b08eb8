#include "lib/capture/refusal.h"

struct error *explain_refusal(const struct event *event, uint32_t task, unsigned long flags,
			      int errnum)
{
	const char *name = event ? event->name : "events";

	if (errnum == BAD_FILTER && event)
		return error_new(
			ERROR_USAGE,
			"the kernel refuses the filter '%s' for %s; compare its readable arguments or fields with constants, as in 'arg1 > 10' or 'name == \"x\"'",
			event->filter, name);

	struct error *err =
		task ? error_from_errno(errnum, "cannot open %s on process %u", name, task)
		     : error_from_errno(errnum, "cannot open %s on the whole machine", name);

	if (errnum == ENOENT && (flags & PERF_FLAG_PID_CGROUP))
		return error_advise(
			err,
			"the cgroup lacks the perf_event controller; with cgroup v2, turn any controller on in the root's cgroup.subtree_control");
	if (errnum == EINVAL && event && event->group)
		return error_advise(err,
				    "its group needs more counters than the CPU has, so split it");
	if (errnum == EMFILE || errnum == ENFILE)
		return error_advise(
			err,
			"each thread takes descriptors for each event, so raise 'ulimit -Hn' or name fewer threads");
	if (errnum != EACCES && errnum != EPERM)
		return errnum == ESRCH
			       ? error_advise(err, "the process has exited")
			       : error_advise(
					 err,
					 "try the event without terms and modifiers, or -e cpu-clock");
	if (task)
		return error_advise(
			err, "the process belongs to another user or forbids tracing, so use sudo");
	return error_advise(err, "use sudo, or name a process with -p PID or a command after --");
}
