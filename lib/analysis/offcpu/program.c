#include "lib/analysis/offcpu/program.h"

#include "lib/bpf/image.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#define FIRST_PID_NAMESPACE_INODE 0xeffffffc

static bool attach(struct wait_program *w, const char *name)
{
	struct bpf_link *link =
		bpf_program__attach(bpf_object__find_program_by_name(w->object, name));

	if (link)
		vec_push(&w->links, link);
	return link;
}

static bool publish_settings(const struct wait_program *w)
{
	return !bpf_map_update_elem(bpf_object__find_map_fd_by_name(w->object, "settings"),
				    &(uint32_t){ 0 }, &w->settings, BPF_ANY);
}

int wait_program_load(struct wait_program *w, struct programs *programs, bool has_whole_processes,
		      struct notifier notifier)
{
	struct stat namespace;

	if (!programs->stacks || !programs_load_waits(programs, BPF_IMAGE(waits))) {
		notify(&notifier, "waits have no kinds, wakers or locks, since %s",
		       programs->load_error);
		return 0;
	}
	w->object = programs->waits;
	w->settings.has_whole_processes = has_whole_processes;
	w->shares_thread_ids = !stat("/proc/self/ns/pid", &namespace) &&
			       namespace.st_ino == FIRST_PID_NAMESPACE_INODE;
	if (!publish_settings(w) || !attach(w, "on_free") || !attach(w, "on_waking"))
		notify(&notifier,
		       "waits have no wakers, and locks no holders, since BPF cannot attach to the scheduler's tracepoints (%s)",
		       strerror(errno));
	return bpf_object_program_fd(w->object, "on_switch");
}

static bool hook_system_calls(struct wait_program *w)
{
	return w->settings.may_defer || w->settings.sees_timeouts ||
	       (w->links.count && attach(w, "on_syscall_exit"));
}

bool wait_program_defer(struct wait_program *w)
{
	w->settings.may_defer = hook_system_calls(w);
	return w->settings.may_defer && publish_settings(w);
}

void wait_program_follow_timeouts(struct wait_program *w)
{
	/* With only some threads, each wake-up of one of the others would seem silent. */
	if (w->has_tried_timeouts || !w->settings.has_whole_processes)
		return;
	w->has_tried_timeouts = true;
	w->settings.sees_timeouts = hook_system_calls(w);
	publish_settings(w);
}

bool wait_program_expect(const struct wait_program *w, uint32_t tid)
{
	if (!w || !w->shares_thread_ids)
		return false;
	/* This fails, as it should, for a thread that the program already follows. */
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(w->object, "threads"), &tid,
			    &(struct thread_state){ .last.wait.tid = tid, .is_blocked = true },
			    BPF_NOEXIST);
	return true;
}

void wait_program_release(struct wait_program *w)
{
	vec_for(link, &w->links)
		bpf_link__destroy(*link);
	vec_release(&w->links);
}
