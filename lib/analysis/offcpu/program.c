#include "lib/analysis/offcpu/program.h"

#include "lib/bpf/image.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#define FIRST_PID_NAMESPACE_INODE 0xeffffffc

const char *wait_program_open(struct wait_program *w, struct programs *programs,
			      bool has_whole_processes)
{
	static const char *const attached[] = { "on_wakeup", "on_free" };
	struct stat namespace;

	w->object = programs_load_wakeups(programs, BPF_IMAGE(waits));
	if (!w->object)
		return programs_late_error(programs, ATTACHMENT_WAIT);
	w->shares_thread_ids = !stat("/proc/self/ns/pid", &namespace) &&
			       namespace.st_ino == FIRST_PID_NAMESPACE_INODE;
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(w->object, "has_whole_processes"),
			    &(uint32_t){ 0 }, &(uint32_t){ has_whole_processes }, BPF_ANY);
	for (size_t i = 0; i < ARRAY_SIZE(attached); i++) {
		w->links[i] = bpf_program__attach(
			bpf_object__find_program_by_name(w->object, attached[i]));
		if (!w->links[i])
			return "the kernel's scheduler has no tracepoints; use one built with CONFIG_BPF_EVENTS";
	}
	return NULL;
}

bool wait_program_expect(const struct wait_program *w, uint32_t tid)
{
	return w->shares_thread_ids &&
	       !bpf_map_update_elem(bpf_object__find_map_fd_by_name(w->object, "threads"), &tid,
				    &(uint32_t){ THREAD_IS_BLOCKED }, BPF_NOEXIST);
}

void wait_program_release(struct wait_program *w)
{
	for (size_t i = 0; i < ARRAY_SIZE(w->links); i++)
		bpf_link__destroy(MOVE(w->links[i]));
}
