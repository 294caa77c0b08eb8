#include "lib/runtime/interpreter/process_walk.h"

#include "lib/arch/host.h"
#include "lib/process/memory.h"

#include <sys/syscall.h>

struct frame_walk *process_walk_new(const struct interpreter_config *config, uint32_t pid,
				    uint32_t tid)
{
	struct frame_walk *w = xcalloc(1, sizeof(*w));

	w->config = *config;
	w->pid = pid;
	w->tid = tid;
	return w;
}

uint64_t process_thread_pointer(uint32_t pid, uint32_t tid)
{
	enum {
		X86_ROBUST_HEAD_AT =
			0x2e0 /* in struct pthread, which starts with its own address */
	};
	uint64_t head, self;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &head, &size))
		return 0;
	if (HOST_MACHINE == EM_AARCH64)
		return head;
	head -= X86_ROBUST_HEAD_AT;
	return memory_read(pid, head, &self, sizeof(self)) && self == head ? self : 0;
}
