/*
 * prof doctor. Each feature is tested by trying it on prof's own thread, with the system calls that
 * `prof record` would make. Reading sysctls is not enough, because seccomp, a security module or a
 * container can forbid what they allow.
 */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "lib/base/cachedir.h"
#include "lib/base/capability.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/bpf/programs.h"
#include "lib/capture/ring.h"
#include "lib/event/counter.h"
#include "lib/event/event.h"
#include "lib/object/cache.h"
#include "lib/probe/tracefs.h"
#include "lib/symbol/kallsyms.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/utsname.h>

struct doctor_settings {
	const char *format;
};

/* The results of probing the host once, which several checks share. */
struct host_state {
	char *program; /* our own path, quoted for a shell */
	long paranoia;
	int sampling_errno, kernel_errno;
	bool is_perfmon; /* has CAP_PERFMON in the initial user namespace */
};

struct finding {
	bool works;
	char *detail;  /* what the feature provides, or why it is unavailable */
	char *command; /* a shell command that enables it; NULL if it works or nothing would */
};

static const struct option_def doctor_options[] = {
	{ 0, "format", "FORMAT", "output format: text (default) or json",
	  OPTION_SETS(struct doctor_settings, format), .choices = "text json" },
	{ 0 },
};

static struct finding works(const char *detail)
{
	return (struct finding){ true, xstrdup(detail), NULL };
}

static struct finding impossible(const char *reason)
{
	return (struct finding){ false, xstrdup(reason), NULL };
}

static struct finding container_lacks(const char *reason, const char *flags)
{
	return (struct finding){ false, xstrdup(reason), xasprintf("docker run %s ...", flags) };
}

static struct finding needs_sampling(void)
{
	return impossible("this needs sampling first");
}

/*
 * Explains a perf_event_open() failure. `level` is the highest kernel.perf_event_paranoid at which
 * an unprivileged user may use the feature.
 */
static struct finding refused(const struct host_state *p, long level)
{
	if (p->sampling_errno == ENOSYS)
		return impossible("the kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides it");
	if (p->paranoia <= level || !geteuid())
		return container_lacks("a container or security policy forbids it",
				       p->paranoia > 2 ? "--cap-add SYS_ADMIN"
						       : "--cap-add PERFMON");
	return (struct finding){ false, xasprintf("kernel.perf_event_paranoid is %ld", p->paranoia),
				 xasprintf("sudo sysctl kernel.perf_event_paranoid=%ld", level) };
}

static struct finding check_sampling(const struct host_state *p)
{
	if (p->sampling_errno)
		return refused(p, 2);
	return works(p->is_perfmon ? "any process" : "this user's processes");
}

static struct finding check_kernel_stacks(const struct host_state *p)
{
	return p->kernel_errno ? refused(p, 1) : works("time in the kernel, and off-CPU stacks");
}

static struct finding check_kernel_names(const struct host_state *p)
{
	struct kallsyms *names = kallsyms_open("/proc/kallsyms");
	bool has_addresses = kallsyms_base(names);

	kallsyms_free(names);
	if (has_addresses)
		return works("from /proc/kallsyms");
	if (access("/proc/kallsyms", R_OK))
		return impossible("/proc/kallsyms cannot be read");

	long restriction = io_read_number("/proc/sys/kernel/kptr_restrict", 0);
	bool may_see = has_capability(CAP_SYSLOG);

	if (!geteuid() && !may_see && restriction < 2)
		return container_lacks("root lacks CAP_SYSLOG here", "--cap-add SYSLOG");
	return (struct finding){ false, xstrdup("/proc/kallsyms hides its addresses"),
				 xasprintf("sudo sysctl%s%s",
					   !restriction			? ""
					   : may_see && restriction > 1 ? " kernel.kptr_restrict=1"
									: " kernel.kptr_restrict=0",
					   p->paranoia > 1 && !(may_see && restriction > 1)
						   ? " kernel.perf_event_paranoid=1"
						   : "") };
}

static struct finding check_whole_machine(const struct host_state *p)
{
	if (p->sampling_errno || (!p->is_perfmon && p->paranoia > 0))
		return refused(p, 0);
	return works("-a, -C and -G");
}

static struct finding check_counters(const struct host_state *p)
{
	if (p->sampling_errno)
		return needs_sampling();
	if (counter_is_supported(counter_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES),
				 perf_try))
		return works("cycles, and the others in 'prof list hw'");
	return impossible("none here, as in most virtual machines; cpu-clock serves instead");
}

static struct finding check_probes(const struct host_state *p)
{
	SCOPED(tracefs_release) struct tracefs tracefs = { 0 };
	SCOPED(drop_error) struct error *err = tracefs_open(&tracefs);
	int errnum = err							  ? err->errnum
		     : faccessat(tracefs.root, "uprobe_events", W_OK, AT_EACCESS) ? errno
										  : 0;

	if (errnum && errnum != EPERM && errnum != EACCES && errnum != EROFS)
		return impossible("the kernel lacks CONFIG_UPROBE_EVENTS");
	if (!errnum)
		return p->sampling_errno ? needs_sampling()
					 : works("markers, functions and tracepoints");
	if (!geteuid())
		return container_lacks("root lacks CAP_SYS_ADMIN here", "--cap-add SYS_ADMIN");
	return (struct finding){ false, xstrdup("only root may write to tracefs"),
				 xasprintf("sudo %s ...", p->program) };
}

static struct finding check_bpf(const struct host_state *p)
{
	SCOPED(programs_release) struct programs programs = { 0 };

	if (programs_open(&programs, true))
		return works(
			"thread labels, Python, Ruby and PHP frames, and stacks deeper than 64 KB");
	if (!strstr(programs.load_error, "CAP_BPF"))
		return impossible(programs.load_error);
	if (!geteuid())
		return container_lacks("root lacks CAP_BPF or CAP_PERFMON here",
				       "--cap-add BPF --cap-add PERFMON");
	return (struct finding){ false, xstrdup("it takes CAP_BPF and CAP_PERFMON"),
				 xasprintf("sudo setcap cap_bpf,cap_perfmon=ep %s", p->program) };
}

/* The locked memory that the ring buffers of a default `prof record` take on each CPU. */
static uint64_t default_ring_bytes(size_t cpus, uint64_t locked_limit)
{
	struct ring_sizes sizes = ring_sizes_for(&(struct ring_demand){
		.cpus = cpus,
		.bytes_per_second[RING_SAMPLES] = (uint64_t)DEFAULT_FREQUENCY * UINT16_MAX,
		.largest_record = UINT16_MAX,
		.memlock_limit = locked_limit });

	return sizes.of[RING_SIDEBAND] + sizes.of[RING_SAMPLES] +
	       (size_t)RING_CLASSES * getpagesize();
}

static struct finding check_locked_memory(const struct host_state *p UNUSED)
{
	size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t wanted = default_ring_bytes(cpus, UINT64_MAX),
		 had = default_ring_bytes(cpus, ring_locked_limit(cpus));

	if (had >= wanted)
		return (struct finding){
			true, xasprintf("full rings, of %s on each CPU", format_size(had).text),
			NULL
		};
	return (struct finding){
		false,
		xasprintf("rings shrink from %s to %s on each CPU, and may lose samples",
			  format_size(wanted).text, format_size(had).text),
		xasprintf("sudo prlimit --pid $$ --memlock=%ju", (uintmax_t)(wanted * cpus))
	};
}

static const struct check {
	const char *name, *title;
	struct finding (*run)(const struct host_state *p);
} checks[] = {
	{ "sampling", "Sampling", check_sampling },
	{ "kernel_stacks", "Kernel stacks", check_kernel_stacks },
	{ "kernel_names", "Kernel names", check_kernel_names },
	{ "whole_machine", "Whole machine", check_whole_machine },
	{ "counters", "Hardware counters", check_counters },
	{ "probes", "Probes", check_probes },
	{ "bpf", "BPF", check_bpf },
	{ "locked_memory", "Locked memory", check_locked_memory },
};

static void host_state_init(struct host_state *p)
{
	SCOPED(drop_memory) char *path = realpath("/proc/self/exe", NULL);
	struct perf_event_attr plain = perf_dummy_attr(), kernel = plain, privileged = plain;

	kernel.exclude_kernel = 0;
	privileged.namespaces = 1;
	*p = (struct host_state){ .program = text_for_shell(path ?: "prof"),
				  .paranoia = kernel_paranoia(),
				  .sampling_errno = perf_try(&plain),
				  .kernel_errno = perf_try(&kernel),
				  .is_perfmon = !perf_try(&privileged) };
}

static void print_finding(const struct check *check, const struct finding *finding)
{
	SCOPED(buffer_release) struct buffer command = { 0 };

	printf("%-19s%-5s%s\n", check->title, finding->works ? "yes" : "no", finding->detail);
	if (!finding->command)
		return;
	text_escape(&command, bytes_of(finding->command));
	printf("%24s$ %s\n", "", buffer_text(&command));
}

static void json_finding(struct json *json, const struct check *check,
			 const struct finding *finding)
{
	json_open(json_key(json, check->name), '{');
	json_bool(json_key(json, "works"), finding->works);
	json_string(json_key(json, "detail"), finding->detail);
	json_string(json_key(json, "command"), finding->command);
	json_close(json, '}');
}

/* The build-ID cache needs no privilege, so it is reported separately from the checks. */
static void describe_build_cache(struct json *json, bool is_text)
{
	SCOPED(drop_memory) char *folder = cache_folder();
	SCOPED(buffer_release) struct buffer shown = { 0 };
	uint64_t limit;
	SCOPED(drop_error) struct error *err = build_cache_check(&limit);

	json_open(json_key(json, "build_cache"), '{');
	json_string(json_key(json, "folder"), folder);
	json_uint(json_key(json, "limit"), limit);
	json_string(json_key(json, "problem"), err ? err->message : NULL);
	json_close(json, '}');
	text_escape(&shown, bytes_of(err ? err->message : folder));
	if (is_text && err)
		printf("\nRecordings lose their source lines when a program is rebuilt, because the build-ID cache is off:\n%s. PROF_CACHE_DIR and PROF_CACHE_SIZE configure it.\n",
		       buffer_text(&shown));
	else if (is_text)
		printf("\nThe build-ID cache keeps up to %s of recorded programs in %s.\n",
		       format_size(limit).text, buffer_text(&shown));
}

static void examine(const struct host_state *host, bool is_text)
{
	SCOPED(json_release) struct json json = { 0 };
	struct utsname system = { 0 };

	uname(&system);
	if (is_text)
		printf("prof " PROF_VERSION " on Linux %s (%s), as user %u\n\n", system.release,
		       system.machine, geteuid());
	json_open(&json, '{');
	json_uint(json_key(&json, "version"), 1);
	json_string(json_key(&json, "kernel"), system.release);
	json_uint(json_key(&json, "user"), geteuid());
	json_open(json_key(&json, "checks"), '{');
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		struct finding finding = check->run(host);

		if (is_text)
			print_finding(check, &finding);
		json_finding(&json, check, &finding);
		free(finding.detail);
		free(finding.command);
	}
	json_close(&json, '}');
	describe_build_cache(&json, is_text);
	json_close(&json, '}');
	if (!is_text)
		json_end_line(&json, stdout);
	else if (geteuid())
		puts("\nUnder sudo, prof needs none of these commands. 'prof help permissions' says what each allows.");
}

struct error *cmd_doctor(int argc, char **argv, int *status)
{
	struct doctor_settings settings = { 0 };
	const struct option_group groups[] = { { "Output", doctor_options, &settings }, { 0 } };
	struct command_line line = {
		.usage =
			"[OPTIONS]\n\nShows which of prof's features work for this user on this machine,\nand how to enable the rest. It changes nothing.",
		.groups = groups,
	};
	enum output_format format;
	struct host_state host;

	TRY(command_line_parse(&line, argc, argv));
	if (line.helped)
		return NULL;
	TRY(output_format_parse(settings.format, FORMAT_JSON, &format));
	host_state_init(&host);
	examine(&host, format == FORMAT_TEXT);
	*status = host.sampling_errno != 0;
	free(host.program);
	return NULL;
}
