#include "lib/analysis/races/trial.h"

#include "lib/analysis/races/guard.h"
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

enum {
	PAUSE_US = 50,
	RESTART_SYSCALL = -514, /* the kernel's ERESTARTNOHAND */
};

struct tracee {
	pid_t tid;
	int breakpoints[SITES_IN_TRIAL];
	int signal;		/* that the breakpoints send */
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

/*
 * A signal that the thread ignores still wakes it while it is traced. The kernel then restarts most
 * system calls, but would fail epoll_wait() and a few others.
 */
static void restart_unless_handled(struct tracee *t)
{
	if (transfer_registers(t, PTRACE_GETREGSET) && (int64_t)*register_of(t, "orig_ax") >= 0 &&
	    (int64_t)*register_of(t, "ax") == -EINTR) {
		*register_of(t, "ax") = RESTART_SYSCALL;
		transfer_registers(t, PTRACE_SETREGSET);
	}
}

enum wait_result {
	STILL_RUNNING,
	AT_BREAKPOINT,
	OUT_OF_REACH, /* it has exited, or job control has stopped it */
};

/* Passes the target's own signals on. Exits are left to the parent. */
static enum wait_result await_breakpoint(struct tracee *t, uint64_t end_ns)
{
	do {
		siginfo_t stop = { 0 }, signal = { 0 };

		usleep(PAUSE_US);
		if (waitid(P_PID, t->tid, &stop, WSTOPPED | WNOHANG | __WALL) ||
		    stop.si_status >> 8 == PTRACE_EVENT_STOP)
			return OUT_OF_REACH;
		if (!stop.si_pid)
			continue;
		ptrace(PTRACE_GETSIGINFO, t->tid, NULL, &signal);
		if (signal.si_signo == t->signal && signal.si_code == POLL_HUP)
			return AT_BREAKPOINT;
		restart_unless_handled(t);
		ptrace(PTRACE_CONT, t->tid, NULL, (long)stop.si_status);
	} while (clock_now_ns() < end_ns);
	return STILL_RUNNING;
}

/* It sends the thread `signal` once, unless that is 0. */
static int open_breakpoint(pid_t tid, uint32_t type, uint64_t addr, uint64_t length, int signal)
{
	bool stops = signal != 0;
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
	    !fcntl(fd, F_SETSIG, signal) && !fcntl(fd, F_SETFL, O_ASYNC))
		ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	return fd;
}

static uint64_t count_of(int fd)
{
	uint64_t values[3];

	return read(fd, values, sizeof(values)) > 0 ? values[0] : 0;
}

struct error *trial_check_machine(void)
{
	static volatile uint64_t watched;
	const char *cause = "this machine accepts them, but they never fire";

	if (!HOST_HAS_WATCHPOINTS)
		return error_new(
			ERROR_FAILED,
			"races needs hardware watchpoints, which prof has on x86-64 only; build with -fsanitize=thread instead");

	SCOPED(drop_fd)
	int fd = open_breakpoint(0, HW_BREAKPOINT_RW, (uintptr_t)&watched, sizeof(watched), 0);

	/* Opening the session explains a lack of permission. */
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return NULL;
	if (fd < 0)
		cause = errno == ENOSPC ? "other tools have taken all the debug registers"
					: "this kernel or virtual machine has none";
	watched = 1;
	if (count_of(fd))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"races needs hardware watchpoints, but %s; use another machine, or build with -fsanitize=thread",
		cause);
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

	SCOPED(drop_fd)
	int own = open_breakpoint(t->tid, HW_BREAKPOINT_RW, trial->address, length, 0);

	watch(trial, HW_BREAKPOINT_RW, length);
	ptrace(PTRACE_DETACH, t->tid, NULL, NULL);
	do
		usleep(PAUSE_US);
	while (!count_of(own) && clock_now_ns() < trial->released_ns + REACH_NS);
	usleep(PAUSE_US);
	watch(trial, 0, 0);
}

static uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

static uint64_t signal_set(const char *status, const char *field)
{
	const char *line = strstr(status, field);

	return line ? strtoull(line + strlen(field), NULL, 16) : 0;
}

/* Returns 0 unless the thread is running, since it would probably sleep through the trial. */
static int choose_signal(const struct race_function *function)
{
	SCOPED(buffer_release) struct buffer status = { 0 };

	if (!procfs_read(function->pid, function->tid, "status", &status) ||
	    !strstr(buffer_text(&status), "\nState:\tR"))
		return 0;
	return signal_set(buffer_text(&status), "\nSigBlk:") & signal_bit(SIGURG) ? SIGSTOP
										  : SIGURG;
}

static bool is_signal_coming(const struct race_function *function, int signal)
{
	SCOPED(buffer_release) struct buffer status = { 0 };

	procfs_read(function->pid, function->tid, "status", &status);

	const char *text = buffer_text(&status);

	return !strstr(text, "\nState:\tZ") &&
	       (signal_set(text, "\nSigPnd:") & ~signal_set(text, "\nSigBlk:") &
		signal_bit(signal));
}

/* Returns whether the thread has stopped at one of the sites. */
static bool reach_site(struct trial *trial, struct tracee *t)
{
	bool has_fired = false;

	for (size_t i = 0; i < SITES_IN_TRIAL; i++)
		t->breakpoints[i] =
			trial->sites[i]
				? open_breakpoint(t->tid, HW_BREAKPOINT_X,
						  trial->sites[i]->elf_addr + trial->function->bias,
						  sizeof(long), t->signal)
				: -1;

	enum wait_result result = await_breakpoint(t, clock_now_ns() + REACH_NS);

	trial->stopped_ns = result == AT_BREAKPOINT ? clock_now_ns() : 0;
	for (size_t i = 0; i < SITES_IN_TRIAL; i++) {
		if (result == STILL_RUNNING && !ioctl(t->breakpoints[i], PERF_EVENT_IOC_DISABLE, 0))
			has_fired |= count_of(t->breakpoints[i]) > 0;
		drop_fd(&t->breakpoints[i]);
	}
	if (!has_fired)
		return result == AT_BREAKPOINT;
	/* Its signal is on the way, and must not reach the target. */
	for (bool is_coming = true; is_coming && result == STILL_RUNNING;) {
		is_coming = is_signal_coming(trial->function, t->signal);
		result = await_breakpoint(t, 0);
	}
	trial->stopped_ns = result == AT_BREAKPOINT ? clock_now_ns() : 0;
	return result == AT_BREAKPOINT;
}

/* It has a thread of its own, whose exit detaches the tracee without stopping it. */
static void *trace(void *context)
{
	struct trial *trial = context;
	struct tracee t = { .tid = (pid_t)trial->function->tid, .signal = trial->signal };

	if (ptrace(PTRACE_SEIZE, t.tid, NULL, NULL)) {
		trial->errnum = errno;
		return NULL;
	}

	bool is_stopped = reach_site(trial, &t);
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
	const struct race_function *function = trial->function;
	sigset_t stopping, old;
	pthread_t tracer;

	/* Ctrl-Z would leave the thread held for as long as prof is stopped. */
	sigemptyset(&stopping);
	sigaddset(&stopping, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &stopping, &old);
	trial->signal = choose_signal(function);
	if (trial->signal == SIGSTOP && !guard_watch(trial->guard_fd, function->pid))
		trial->signal = 0;
	if (trial->signal && !pthread_create(&tracer, NULL, trace, trial))
		pthread_join(tracer, NULL);
	if (trial->signal == SIGSTOP)
		guard_watch(trial->guard_fd, 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	trial->ended_ns = clock_now_ns();
}
