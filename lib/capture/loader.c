#include "lib/capture/loader.h"

#include "lib/base/units.h"
#include "lib/object/elf.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/*
 * The child is stopped after this long without a system call. It may already be running its own
 * code, which would otherwise never cause a ptrace stop.
 */
#define LONGEST_SILENCE_NS (200 * NS_PER_MS)

enum {
	LARGEST_LOADER = 2 << 20,
	SYSCALL_STOP = SIGTRAP | 0x80
};

struct startup {
	bool has_execed;
	uint64_t loader_addr; /* 0 in a static program */
	uint64_t relro_addr;  /* ld.so's last mprotect is of this page; 0 without RELRO */
};

bool loader_watch(pid_t pid)
{
	return !ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
}

static struct startup read_startup(pid_t pid)
{
	SCOPED(drop_memory)
	char *auxv_path = xasprintf("/proc/%d/auxv", pid),
	     *exe_path = xasprintf("/proc/%d/exe", pid);
	SCOPED(drop_elf_file) struct elf_file *program = elf_file_open(exe_path);
	SCOPED(buffer_release) struct buffer auxv = { 0 };
	const GElf_Phdr *relro = program ? elf_file_segment(program, PT_GNU_RELRO) : NULL;
	struct startup startup = { .has_execed = true };

	io_read_file(auxv_path, &auxv);
	for (struct cursor c = cursor_of(buffer_bytes(&auxv)); cursor_more(&c);) {
		uint64_t type = cursor_u64(&c), value = cursor_u64(&c);

		if (type == AT_BASE)
			startup.loader_addr = value;
		if (type == AT_ENTRY && relro)
			startup.relro_addr = (value - program->header.e_entry + relro->p_vaddr) &
					     -(uint64_t)getpagesize();
	}
	return startup;
}

static bool ends_loading(pid_t pid, const struct startup *startup)
{
	struct __ptrace_syscall_info info = { 0 };

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < 0)
		return true;
	if (!startup->has_execed || info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;
	return info.instruction_pointer - startup->loader_addr > LARGEST_LOADER ||
	       (info.entry.nr == SYS_mprotect && info.entry.args[0] == startup->relro_addr);
}

static bool next_stop(pid_t pid, int *status)
{
	uint64_t start_ns = clock_now_ns();

	for (useconds_t pause = 5; !waitpid(pid, status, WNOHANG); pause = MIN(2 * pause, 5000)) {
		if (clock_now_ns() - start_ns > LONGEST_SILENCE_NS)
			ptrace(PTRACE_INTERRUPT, pid, 0, 0);
		usleep(pause);
	}
	return WIFSTOPPED(*status);
}

bool loader_await(pid_t pid, int *status)
{
	struct startup startup = { 0 };

	while (next_stop(pid, status)) {
		int event = *status >> 16, signal = WSTOPSIG(*status);

		if (event == PTRACE_EVENT_EXEC)
			startup = read_startup(pid);
		if (event == PTRACE_EVENT_STOP || (startup.has_execed && !startup.loader_addr) ||
		    (signal == SYSCALL_STOP && ends_loading(pid, &startup)))
			return true;
		ptrace(PTRACE_SYSCALL, pid, 0, event || signal == SYSCALL_STOP ? 0 : signal);
	}
	return false;
}

void loader_release(pid_t pid)
{
	ptrace(PTRACE_DETACH, pid, 0, 0);
}
