#include "lib/capture/target.h"

#include "lib/base/units.h"
#include "lib/process/procfs.h"

#include <fcntl.h>

void target_release(struct target *target)
{
	vec_release(&target->pids);
	vec_release(&target->trees);
	vec_release(&target->tids);
	vec_release(&target->cpus);
}

static bool has_tasks(const struct target *target)
{
	return target->pids.count || target->trees.count || target->tids.count;
}

bool target_is_machine(const struct target *target)
{
	return target->whole_machine || target->cgroup ||
	       (target->cpus.count && !has_tasks(target));
}

bool target_is_named(const struct target *target)
{
	return has_tasks(target) || target_is_machine(target);
}

struct error *target_choose_cpus(const struct target *target, const char *online, id_vec *out,
				 size_t *online_count)
{
	if (!parse_id_list(online, out))
		return error_new(ERROR_FAILED,
				 "cannot tell which CPUs are online; mount sysfs on /sys");
	*online_count = out->count;
	vec_for(cpu, &target->cpus)
		if (!id_vec_contains(out, *cpu))
			return error_new(ERROR_USAGE, "CPU %u is not online; choose from %.*s",
					 *cpu, (int)strcspn(online, "\n"), online);
	return NULL;
}

static struct error *add_owners(const id_vec *ids, id_vec *out)
{
	vec_for(id, ids) {
		uint32_t pid = procfs_process_of(*id);

		if (!pid)
			return error_new(ERROR_FAILED,
					 "there is no process %u; find its id with 'pgrep -a NAME'",
					 *id);
		if (!id_vec_contains(out, pid))
			vec_push(out, pid);
	}
	return NULL;
}

struct error *target_list_processes(const struct target *target, id_vec *out)
{
	TRY(add_owners(&target->trees, out));
	if (out->count)
		procfs_add_descendants(out);
	return add_owners(&target->pids, out);
}

struct error *target_open_cgroup(const struct target *target, int *fd)
{
	/* If cgroup v1 has the perf_event controller, the unified hierarchy lacks it. */
	static const char *const roots[] = { "/sys/fs/cgroup/perf_event/",
					     "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/", "" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		SCOPED(drop_memory) char *path = xasprintf("%s%s", roots[i], target->cgroup);

		*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (*fd >= 0)
			return NULL;
	}
	return error_new(
		ERROR_FAILED,
		"there is no cgroup '%s'; give its path below /sys/fs/cgroup, as /proc/PID/cgroup shows it",
		target->cgroup);
}

void target_warn_of_children(const struct target *target, const id_vec *chosen,
			     const struct notifier *notifier)
{
	SCOPED(drop_vec) id_vec descendants = { 0 };

	if (!target->pids.count)
		return;
	vec_for(pid, chosen)
		vec_push(&descendants, *pid);
	procfs_add_descendants(&descendants);

	size_t left_out = descendants.count - chosen->count;

	if (left_out)
		notify(notifier,
		       "-p leaves out %zu running child process%s, such as %u; use --tree %u to include them",
		       left_out, left_out == 1 ? "" : "es", descendants.items[chosen->count],
		       target->pids.items[0]);
}

struct error *target_process_of_thread(uint32_t tid, uint32_t *pid)
{
	*pid = procfs_process_of(tid);
	if (*pid)
		return NULL;
	return error_new(ERROR_FAILED,
			 "there is no thread %u; list a process's threads with 'ps -T -p PID'",
			 tid);
}
