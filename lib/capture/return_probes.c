#include "lib/capture/return_probes.h"

#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/process/procfs.h"

#include <limits.h>

static bool is_affected(const char *release)
{
	static const struct {
		const char *series;
		unsigned long fixed_in;
	} affected[] = { { "6.11.", ULONG_MAX }, { "6.12.", 14 }, { "6.13.", 3 } };

	for (size_t i = 0; i < ARRAY_SIZE(affected); i++)
		if (text_starts_with(release, affected[i].series))
			return HOST_MACHINE == EM_X86_64 &&
			       strtoul(release + strlen(affected[i].series), NULL, 10) <
				       affected[i].fixed_in;
	return false;
}

static bool may_have_filter(const struct target *target)
{
	SCOPED(drop_vec) id_vec tasks = { 0 };

	error_free(target_list_processes(target, &tasks));
	vec_for(tid, &target->tids)
		vec_push(&tasks, *tid);
	/* A command inherits our own filter. */
	if (!target_is_named(target))
		vec_push(&tasks, getpid());
	vec_for(task, &tasks)
		if (procfs_status_number(*task, *task, "Seccomp"))
			return true;
	return target_is_machine(target);
}

struct error *return_probes_check(const struct event_list *events, const struct target *target,
				  const char *release)
{
	vec_for(event, &events->events)
		if (event->has_return_probes && is_affected(release) && may_have_filter(target))
			return error_new(
				ERROR_FAILED,
				"%s needs return probes, which on Linux %s can kill a process that has a seccomp filter, as in a container; name only processes without one, or upgrade to Linux 6.12.14, 6.13.3 or later",
				event->name, release);
	return NULL;
}
