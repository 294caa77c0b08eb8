#include "lib/analysis/offcpu/sleeper.h"

#include "lib/arch/host.h"
#include "lib/base/units.h"
#include "lib/process/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define SP_AND_PC (UINT64_C(1) << HOST_REG_SP | UINT64_C(1) << HOST_REG_PC)

enum {
	LARGEST_COPY = 2 << 20
};

void sleeper_release(struct sleeper *sleeper)
{
	buffer_release(&sleeper->stack);
	buffer_release(&sleeper->system_call);
}

/* /proc/PID/task/TID/syscall holds "NUMBER ARGUMENTS... SP PC", or "running". */
static bool parse_registers(const char *text, uint64_t regs[2])
{
	SCOPED(string_vec_release) string_vec words = { 0 };

	string_vec_split(&words, text, " \n");
	return words.count >= 3 && parse_uint(words.items[words.count - 2], &regs[0]) &&
	       parse_uint(words.items[words.count - 1], &regs[1]) && regs[0];
}

static struct wait_message parse_wait(const char *text, uint32_t pid)
{
	char *rest, path[64];
	struct wait_message wait = { .system_call = (int32_t)strtol(text, &rest, 10) };
	struct statx st;

	for (size_t i = 0; i < ARRAY_SIZE(wait.arguments); i++)
		wait.arguments[i] = strtoull(rest, &rest, 16);
	snprintf(path, sizeof(path), "/proc/%u/fd/%" PRIu64, pid, (uint64_t)wait.arguments[0]);
	/* AT_STATX_DONT_SYNC, or a hung network file system would hang prof too. */
	if (!statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &st))
		wait.file_mode = st.stx_mode;
	if (wait.system_call == NO_SYSTEM_CALL)
		wait.state = STATE_STOPPED; /* a page fault would hardly last until now */
	else if (S_ISREG(wait.file_mode) || S_ISBLK(wait.file_mode))
		wait.state = STATE_UNINTERRUPTIBLE;
	return wait;
}

bool sleeper_read(struct sleeper *s, uint32_t pid, uint32_t tid)
{
	if (!procfs_read(pid, tid, "syscall", &s->system_call) ||
	    !parse_registers(buffer_text(&s->system_call), s->regs))
		return false;

	/* Unlike /proc/PID/mem, process_vm_readv() stops at the guard page of the next stack. */
	struct iovec ours = { buffer_reserve(&s->stack, LARGEST_COPY), LARGEST_COPY },
		     theirs = { (void *)s->regs[0], LARGEST_COPY };
	ssize_t size = process_vm_readv((pid_t)tid, &ours, 1, &theirs, 1, 0);

	if (size <= 0)
		return false;
	s->wait = parse_wait(buffer_text(&s->system_call), pid);
	s->record = (struct record){
		.kind = RECORD_SAMPLE, .pid = pid, .tid = tid, .layout = &s->layout
	};
	s->layout = (struct record_layout){ .sample_type = PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER |
							   PERF_SAMPLE_STACK_USER,
					    .regs_mask = SP_AND_PC };
	s->record.sample = (struct record_sample){
		.ip = s->regs[1],
		.regs = { s->regs, sizeof(s->regs) },
		.regs_abi = PERF_SAMPLE_REGS_ABI_64,
		.stack = { s->stack.data, size },
		.stack_full = size == LARGEST_COPY,
	};
	return sleeper_is_unchanged(s);
}

bool sleeper_is_unchanged(const struct sleeper *s)
{
	SCOPED(buffer_release) struct buffer now = { 0 };

	return procfs_read(s->record.pid, s->record.tid, "syscall", &now) &&
	       bytes_equal(buffer_bytes(&s->system_call), buffer_bytes(&now));
}

uint64_t sleeper_count_timeslices(uint32_t pid, uint32_t tid)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	/* "RUN_NS WAIT_NS TIMESLICES" */
	const char *last =
		procfs_read(pid, tid, "schedstat", &text) ? strrchr(buffer_text(&text), ' ') : NULL;
	return last ? strtoull(last, NULL, 10) : 0;
}

bool sleeper_is_blocked(uint32_t pid, uint32_t tid)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	/* "TID (NAME) STATE ...", where the name may hold anything. */
	const char *rest =
		procfs_read(pid, tid, "stat", &text) ? strrchr(buffer_text(&text), ')') : NULL;
	return rest && rest[1] && !strchr("RZX", rest[2]);
}
