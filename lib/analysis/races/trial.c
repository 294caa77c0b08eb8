#include "lib/analysis/races/trial.h"

#include "lib/arch/host.h"
#include "lib/base/units.h"
#include "lib/capture/descriptors.h"
#include "lib/capture/watch.h"
#include "lib/process/procfs.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define HOLD_NS NS_PER_MS
#define REACH_NS (6 * NS_PER_MS)
#define PATIENCE_NS (50 * NS_PER_MS)
#define URGENT_BIT (UINT64_C(1) << (SIGURG - 1))

enum {
	PAUSE_US = 50,
	RESTART_SYSCALL = -514, /* the kernel's ERESTARTNOHAND */
};

struct tracee {
	pid_t tid;
	int breakpoints[SITES_IN_TRIAL];
	bool is_unblocked;	/* it had SIGURG blocked */
	uint64_t registers[40]; /* laid out as struct pt_regs */
};

static uint64_t *register_of(struct tracee *t, const char *name)
{
	return &t->registers[MAX(host_pt_regs_offset(name), 0) / sizeof(uint64_t)];
}

static bool transfer_registers(struct tracee *t, enum __ptrace_request request)
{
	return !ptrace(request, t->tid, (long)NT_PRSTATUS,
		       &(struct iovec){ t->registers, sizeof(t->registers) });
}

/* Waits for an interrupt or a breakpoint, and passes the target's own signals on. Exits are left to
 * the parent. */
static bool await_stop(struct tracee *t, uint64_t within_ns)
{
	for (uint64_t end_ns = clock_now_ns() + within_ns; clock_now_ns() < end_ns;
	     usleep(PAUSE_US)) {
		siginfo_t stop = { 0 }, signal = { 0 };

		if (waitid(P_PID, t->tid, &stop, WSTOPPED | WNOHANG | __WALL))
			return false;
		if (!stop.si_pid)
			continue;
		if (stop.si_status >> 8 == PTRACE_EVENT_STOP)
			return (stop.si_status & 0xff) == SIGTRAP;
		ptrace(PTRACE_GETSIGINFO, t->tid, NULL, &signal);
		if (signal.si_signo == SIGURG && signal.si_code == POLL_HUP)
			return true;
		ptrace(PTRACE_CONT, t->tid, NULL, (long)stop.si_status);
	}
	return false;
}

static void block_urgent(struct tracee *t, bool blocks)
{
	uint64_t mask = 0;

	if (ptrace(PTRACE_GETSIGMASK, t->tid, sizeof(mask), &mask))
		return;
	mask = blocks ? mask | URGENT_BIT : mask & ~URGENT_BIT;
	ptrace(PTRACE_SETSIGMASK, t->tid, sizeof(mask), &mask);
	t->is_unblocked = !blocks;
}

static bool interrupt(struct tracee *t)
{
	if (ptrace(PTRACE_INTERRUPT, t->tid, NULL, NULL) || !await_stop(t, PATIENCE_NS))
		return false;
	/* The kernel restarts most system calls by itself, but would fail epoll_wait() and a few
	 * others. */
	if (transfer_registers(t, PTRACE_GETREGSET) && (int64_t)*register_of(t, "orig_ax") >= 0 &&
	    (int64_t)*register_of(t, "ax") == -EINTR) {
		*register_of(t, "ax") = RESTART_SYSCALL;
		transfer_registers(t, PTRACE_SETREGSET);
	}
	return true;
}

static int open_breakpoint(pid_t tid, uint32_t type, uint64_t addr, uint64_t length)
{
	bool stops = type == HW_BREAKPOINT_X;
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.bp_type = type,
					.bp_addr = addr,
					.bp_len = length,
					.sample_period = stops,
					.disabled = stops,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	int fd = perf_open(&attr, tid, -1, -1, 0);

	if (stops && fd >= 0 && !fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) &&
	    !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETFL, O_ASYNC))
		ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	return fd;
}

static uint64_t count_of(int fd)
{
	uint64_t values[3];

	return read(fd, values, sizeof(values)) > 0 ? values[0] : 0;
}

/* Moves the target's watchpoint, or with type 0 disables it, or with -1 leaves it. Returns its
 * count. */
static uint64_t watch(const struct trial *trial, int type, uint64_t length)
{
	const struct descriptors *d = capture_descriptors(trial->capture);
	uint64_t count = 0;

	vec_for(descriptor, &d->all) {
		struct perf_event_attr attr = d->channels.items[descriptor->channel].attr;

		if (d->channels.items[descriptor->channel].event != trial->watchpoint)
			continue;
		count += count_of(descriptor->fd);
		attr.bp_addr = 0;
		attr.bp_type = type;
		attr.bp_len = length;
		if (type > 0)
			watch_move(descriptor->fd, attr, trial->address, true);
		else if (!type)
			ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
	return count;
}

static bool is_in_own_stack(const struct trial *trial, struct tracee *t, uint64_t addr)
{
	enum {
		RED_ZONE = 128
	};
	SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };
	uint64_t sp = *register_of(t, "sp");

	if (!map_get(trial->stacks, t->tid))
		procfs_read_maps(trial->function->pid, &maps);
	vec_for(mapping, &maps.all)
		if (sp - mapping->start < mapping->size)
			map_put(trial->stacks, t->tid, mapping->start + mapping->size);
	return addr >= sp - RED_ZONE && addr < map_get(trial->stacks, t->tid);
}

/* Returns how many bytes to watch, or 0. */
static uint64_t find_address(struct trial *trial, struct tracee *t)
{
	for (size_t i = 0; i < SITES_IN_TRIAL && trial->sites[i]; i++)
		if (trial->sites[i]->elf_addr + trial->function->bias == *register_of(t, "ip"))
			trial->site = trial->sites[i];
	if (!trial->site)
		return 0;

	const struct memory_access *access = &trial->site->access;
	uint64_t length = sizeof(uint64_t),
		 addr = (access->base ? *register_of(t, access->base) : 0) + access->offset +
			(access->index ? *register_of(t, access->index) * access->scale : 0);

	while (length > access->size || addr % length)
		length /= 2;
	trial->address = is_in_own_stack(trial, t, addr) ? 0 : addr;
	return trial->address ? length : 0;
}

/* After a conflict, the watchpoint stays until it has sampled the held thread's own access too. */
static void hold(struct trial *trial, struct tracee *t, uint64_t length)
{
	uint64_t before = watch(
		trial, trial->site->access.is_write ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W, length);

	for (uint64_t end_ns = clock_now_ns() + HOLD_NS;
	     !trial->has_conflict && clock_now_ns() < end_ns;) {
		usleep(2 * PAUSE_US);
		trial->has_conflict = watch(trial, -1, 0) > before;
	}
	watch(trial, 0, 0);
	trial->released_ns = clock_now_ns();
	if (!trial->has_conflict)
		return;

	SCOPED(drop_fd) int own = open_breakpoint(t->tid, HW_BREAKPOINT_RW, trial->address, length);

	watch(trial, HW_BREAKPOINT_RW, length);
	ptrace(PTRACE_DETACH, t->tid, NULL, NULL);
	do
		usleep(PAUSE_US);
	while (!count_of(own) && clock_now_ns() < trial->released_ns + REACH_NS);
	usleep(PAUSE_US);
	watch(trial, 0, 0);
}

static bool blocks_urgent(const struct race_function *function)
{
	SCOPED(buffer_release) struct buffer status = { 0 };
	const char *mask = procfs_read(function->pid, function->tid, "status", &status)
				   ? strstr(buffer_text(&status), "SigBlk:")
				   : NULL;

	return mask && (strtoull(mask + strlen("SigBlk:"), NULL, 16) & URGENT_BIT);
}

/* It has a thread of its own, whose exit detaches the tracee without stopping it. */
static void *trace(void *context)
{
	struct trial *trial = context;
	struct tracee t = { .tid = (pid_t)trial->function->tid };

	if (procfs_process_of(t.tid) != trial->function->pid)
		return NULL;
	if (ptrace(PTRACE_SEIZE, t.tid, NULL, NULL)) {
		trial->errnum = errno;
		return NULL;
	}
	if (blocks_urgent(trial->function)) {
		if (!interrupt(&t))
			return NULL;
		block_urgent(&t, false);
		ptrace(PTRACE_CONT, t.tid, NULL, NULL);
	}
	for (size_t i = 0; i < SITES_IN_TRIAL; i++)
		t.breakpoints[i] =
			trial->sites[i]
				? open_breakpoint(t.tid, HW_BREAKPOINT_X,
						  trial->sites[i]->elf_addr + trial->function->bias,
						  sizeof(long))
				: -1;

	bool is_stopped = await_stop(&t, REACH_NS);

	trial->stopped_ns = is_stopped ? clock_now_ns() : 0;
	for (size_t i = 0; i < SITES_IN_TRIAL; i++)
		drop_fd(&t.breakpoints[i]);
	if (t.is_unblocked && (is_stopped || interrupt(&t)))
		block_urgent(&t, true);

	uint64_t length = is_stopped && transfer_registers(&t, PTRACE_GETREGSET)
				  ? find_address(trial, &t)
				  : 0;

	if (length)
		hold(trial, &t, length);
	ptrace(PTRACE_DETACH, t.tid, NULL, NULL);
	return NULL;
}

void trial_run(struct trial *trial)
{
	pthread_t tracer;

	if (!pthread_create(&tracer, NULL, trace, trial))
		pthread_join(tracer, NULL);
	trial->ended_ns = clock_now_ns();
}
