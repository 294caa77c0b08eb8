#include "cmd/perf_compat.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <fnmatch.h>

#define LIVE "record top"
#define READING "report script annotate diff"
#define VIEWING "top " READING

const struct perf_flags perf_flags[] = {
	{ "record",
	  .flags =
		  "B,no-buildid N,no-buildid-cache P,period R,raw-samples T,timestamp z,compression-level? "
		  "buildid-all buildid-mmap sample-cpu sample-identifier timestamp-boundary no-buffering" },
	{ LIVE, .flags = "all-cgroups no-bpf-event" },
	{ READING, .flags = "f,force" },
	{ VIEWING, .flags = "demangle inline" },
	{ "report top annotate", .flags = "n,show-nr-samples" },
	{ "report annotate diff", .flags = "m,modules" },
	{ "top", .flags = "force tui" },
	{ "annotate", .flags = "l,print-line source stdio2" },
	{ "diff", .flags = "stdio" },
	{ "list", .flags = "d,desc v,long-desc" },
	{ "stat", .flags = "B,big-num scale" },

	{ "report script export tally", .flags = "c,comms=", .key = "comm" },
	{ "diff", .flags = "C,comms=", .key = "comm" },
	{ "top", .flags = "comms=", .key = "comm" },
	{ "report annotate diff export tally", .flags = "d,dsos=", .key = "dso" },
	{ "top script", .flags = "dsos=", .key = "dso" },
	{ "report script diff export tally", .flags = "S,symbols=", .key = "sym" },
	{ "top", .flags = "symbols=", .key = "sym" },
	{ "report script annotate export tally", .flags = "C,cpu=", .key = "cpu" },
	{ "diff", .flags = "cpu=", .key = "cpu" },
	{ "report script diff export tally", .flags = "pid=", .key = "pid" },
	{ "report script diff export tally", .flags = "tid=", .key = "tid" },

	{ LIVE, .flags = "b,branch-any j,branch-filter",
	  "prof reads no branch records, but takes whole stacks by default; -e branch-misses shows mispredictions" },
	{ "report", .flags = "b,branch-stack branch-history total-cycles",
	  "prof reads no branch records; --callers shows who calls each function" },
	{ VIEWING, .flags = "stitch-lbr",
	  "prof unwinds whole stacks without LBR, so leave it out" },
	{ "record", .flags = "W,weight phys-data data-page-size code-page-size transaction",
	  "-d records data addresses but no latencies; -e cache-misses shows the code that misses, and -e mem:SYMBOL:w who writes a variable" },
	{ "report", .flags = "mem-mode", "record with -d, and use -s label:addr or -s label:data" },
	{ "record", .flags = "S,snapshot aux-sample kcore",
	  "hardware traces such as Intel PT need perf itself" },
	{ READING,
	  .flags = "itrace insn-trace call-trace call-ret-trace xed graph-function max-blocks",
	  "hardware traces such as Intel PT need perf itself" },
	{ LIVE, .flags = "i,no-inherit",
	  "children are always followed; leave them out of a view with --where pid=PID" },
	{ LIVE, .flags = "u,uid", "use -p \"$(pgrep -d, -u USER)\", or -G with the user's slice" },
	{ "top", .flags = "K,hide_kernel_symbols", "add :u to the event, as in -e cpu-clock:u" },
	{ "top", .flags = "U,hide_user_symbols", "add :k to the event, as in -e cpu-clock:k" },
	{ "record", .flags = "user-callchains kernel-callchains",
	  "stacks have both user and kernel frames, unless the event has :u" },
	{ "record", .flags = "I,intr-regs user-regs",
	  "name the values that you want, as in -e 'func:NAME(size=arg1)'" },
	{ "record", .flags = "n,no-samples s,stat running-time",
	  "'prof stat' counts without samples, and 'prof report -s tid' gives each thread's total" },
	{ "report", .flags = "T,threads tasks", "-s tid gives each thread's total" },
	{ "record", .flags = "per-thread", "-t TID samples single threads" },
	{ "record", .flags = "switch-events", "--off-cpu records when and where threads wait" },
	{ "record", .flags = "exclude-perf", "use --filter 'comm != \"prof\"'" },
	{ "record", .flags = "strict-freq",
	  "a rate beyond the kernel's limit is lowered, with a warning" },
	{ "record", .flags = "dry-run", "'prof doctor' and 'prof list' show what can be recorded" },
	{ "record", .flags = "max-size timestamp-filename control",
	  "--rotate and --keep bound the size of files and put the time in their names" },
	{ "top", .flags = "z,zero overwrite", "--window sets the time that the figures cover" },
	{ LIVE,
	  .flags =
		  "r,realtime affinity aio threads mmap-flush num-thread-synthesize proc-map-timeout synth tail-synthesize",
	  "prof already drains the ring buffers in a dedicated thread; if samples are lost, raise -m" },
	{ LIVE, .flags = "namespaces", "containers need no flag; a view can use -s cgroup" },
	{ "record", .flags = "clang-path clang-opt",
	  "prof loads no BPF of yours; use --filter, or an event's named arguments" },
	{ "record", .flags = "debuginfod", "set DEBUGINFOD_URLS when you report" },
	{ "record " VIEWING, .flags = "group group-sort-idx show-ref-call-graph",
	  "write a group as -e '{A,B}'; each of its events gets its own table" },
	{ "record", .flags = "vmlinux",
	  "kernel names come from /proc/kallsyms, and are kept in the recording" },
	{ "top report script annotate", .flags = "k,vmlinux ignore-vmlinux",
	  "kernel names come from the recording or /proc/kallsyms" },
	{ VIEWING, .flags = "kallsyms",
	  "kernel names come from the recording, /proc/kallsyms, or a 'perf archive' unpacked in ~/.debug" },
	{ "script", .flags = "guest-code guestkallsyms guestmodules guestmount guestvmlinux",
	  "run prof inside the guest" },
	{ "record " VIEWING, .flags = "v,verbose",
	  "prof always says what went wrong; 'prof doctor' and 'prof report --stats' say more" },
	{ "report", .flags = "F,fields t,field-separator w,column-widths pretty show-total-period",
	  "choose the columns with -s, and use --format csv or json for programs" },
	{ "top", .flags = "fields w,column-widths show-total-period",
	  "choose the columns with -s" },
	{ "script",
	  .flags =
		  "ns reltime deltatime G,hide-call-graph max-stack show-kernel-path L,Latency raw-trace",
	  "--format json has every field, for jq to choose from; 'prof export' makes flame graphs" },
	{ "script", .flags = "s,script g,gen-script l,list dlfilter dlarg list-dlfilters",
	  "pipe --format json into your script, or filter with --where", .shadows = true },
	{ "script", .flags = "per-event-dump", "choose one event with --only-event" },
	{ "script", .flags = "a,all-cpus", "record with -a; script prints all that was recorded" },
	{ "script",
	  .flags =
		  "show-bpf-events show-cgroup-events show-lost-events show-mmap-events show-namespace-events "
		  "show-round-events show-switch-events show-task-events show-text-poke-events "
		  "d,debug-mode dump-unsorted-raw-trace",
	  "a recording holds only samples; losses are counted in a warning, and --off-cpu records switches" },
	{ READING, .flags = "D,dump-raw-trace",
	  "'prof script --format json' prints all of each sample" },
	{ "report", .flags = "mmaps raw-trace samples disable-order ns",
	  "'prof script' prints each sample with its modules" },
	{ "top", .flags = "D,dump-symtab raw-trace", "record, and then use 'prof script'" },
	{ "report script", .flags = "header header-only I,show-info",
	  "the first lines of 'prof report' say what was recorded, and --stats says more" },
	{ "record", .flags = "no-call-graph", "use --call-graph none" },
	{ "report top", .flags = "no-call-graph",
	  "trees are shown only when asked for, so leave it out" },
	{ "report", .flags = "p,parent x,exclude-other", "use --where 'stack~REGEX'" },
	{ "report", .flags = "symbol-filter", "use --where 'sym~REGEX'" },
	{ "script", .flags = "addr-range stop-bt",
	  "use --where 'sym~REGEX' or --where 'stack~REGEX'" },
	{ "report", .flags = "U,hide-unresolved", "use --where 'sym!~\\+0x'" },
	{ "report", .flags = "socket-filter", "name that socket's CPUs with --cpu" },
	{ "report", .flags = "show-cpu-utilization",
	  "-s dso tells the kernel's share from the program's" },
	{ "report top", .flags = "hierarchy",
	  "give -s several keys, or press Enter on a row in the browser" },
	{ "report top", .flags = "max-stack ignore-callees", "--percent-limit shortens trees" },
	{ "top", .flags = "E,entries f,count-filter", "--percent-limit hides small rows" },
	{ "report top annotate diff", .flags = "percentage percent-type",
	  "shares are of the periods of the samples that pass the filters, except with 'prof report --percentage absolute'" },
	{ "report annotate", .flags = "skip-empty skip-missing", "--only-event chooses one event" },
	{ "report top script", .flags = "switch-on switch-off show-on-off-events",
	  "record with --span EVENT --until EVENT, and filter by its labels" },
	{ VIEWING, .flags = "demangle-kernel no-demangle",
	  "names are always demangled; --rewrite changes them" },
	{ "report annotate", .flags = "stdio-color", "text has no colour; the browser does" },
	{ "report top annotate", .flags = "M,disassembler-style asm-raw objdump",
	  "'prof annotate --asm' shows instructions by itself, and x86's in Intel's syntax" },
	{ "report top", .flags = "source sym-annotate",
	  "'prof annotate FUNCTION' shows its source" },
	{ "report top annotate", .flags = "prefix prefix-strip",
	  "set PROF_SOURCE_DIRS to the folders with the sources" },
	{ "report script", .flags = "full-source-path", "--format json has whole paths" },
	{ "annotate", .flags = "P,full-paths show-total-period tui",
	  "the browser of 'prof report' has a source view" },
	{ "diff",
	  .flags =
		  "b,baseline-only c,compute F,formula p,period t,field-separator cycles-hist stream",
	  "rows come by the size of their change; --format csv has both sides' figures" },
	{ "diff", .flags = "o,order",
	  "rows come by the size of their change; --output names a flame graph's file" },
	{ "stat", .flags = "A,no-aggr per-core per-die per-node per-socket per-thread",
	  "counts are totals; choose CPUs with -C or threads with -t, or record and use -s cpu or -s tid" },
	{ "stat", .flags = "j,json-output", "use --format json" },
	{ "stat", .flags = "g,group", "write a group as -e '{A,B}'" },
	{ "stat", .flags = "timeout interval-count", "use --duration" },
	{ "stat", .flags = "D,delay",
	  "-I prints the counts as they pass, or attach later with -p" },
	{ "stat", .flags = "i,no-inherit",
	  "children are always counted; -t counts single threads" },
	{ "stat", .flags = "append log-fd", "use -o /dev/fd/3, and redirect 3 in the shell" },
	{ "stat", .flags = "M,metrics topdown metric-only",
	  "name the events with -e; IPC and miss rates are derived from them" },
	{ "stat", .flags = "n,null no-scale pre post S,sync table v,verbose",
	  "see 'prof stat --help' for what it has" },
	{ "list", .flags = "cputype debug deprecated details",
	  "--format json has all that is known" },
	{ 0 },
};

/* Whether `word` matches one of the space-separated shell patterns in `words`. */
static bool has_word(const char *words, const char *word)
{
	SCOPED(string_vec_release) string_vec list = { 0 };

	string_vec_split(&list, words, " ");
	vec_for(pattern, &list)
		if (!fnmatch(*pattern, word, 0))
			return true;
	return false;
}

bool perf_flags_apply_to(const struct perf_flags *flags, const char *command)
{
	return has_word(flags->commands, command);
}

char *perf_list_as_condition(const char *key, const char *list)
{
	SCOPED(buffer_release) struct buffer choices = { 0 };
	SCOPED(drop_vec) id_vec cpus = { 0 };

	if (!strcmp(key, "cpu") && parse_id_list(list, &cpus)) {
		vec_for(cpu, &cpus)
			buffer_printf(&choices, "%s%u", choices.size ? "|" : "", *cpu);
	} else if (!strchr(list, ',')) {
		return xasprintf("%s=%s", key, list);
	} else {
		for (; *list; list++)
			buffer_printf(&choices, "%s%c", strchr("\\^$.|?*+()[{", *list) ? "\\" : "",
				      *list == ',' ? '|' : *list);
	}
	/* A C++ function may be named without its parameters. */
	return xasprintf("%s~^(%s)%s$", key, buffer_text(&choices),
			 strcmp(key, "sym") ? "" : "(\\(.*)?");
}

static const struct perf_values {
	const char *option;
	const char *words;  /* patterns, with spaces between them */
	const char *advice; /* what to use instead, or NULL to ignore these words */
} perf_values[] = {
	{ "sort", "overhead overhead_children period sample", NULL },
	{ "sort", "parent", "use --callers, or --where 'stack~REGEX'" },
	{ "sort", "socket", "use -s cpu" },
	{ "sort", "*_from *_to mispredict cycles mem *daddr weight local_weight",
	  "samples have no branch records or latencies; record -d gives label:addr and label:data" },
	{ "call-graph", "lbr",
	  "stacks are whole by default, so use dwarf, dwarf,BYTES, fp or none" },
	{ "call-graph", "folded", "use 'prof export --format folded'" },
	{ "call-graph", "address srcline", "trees are of functions; -s srcline ranks lines" },
	{ "call-graph", "period count", "trees show shares; --format json has their periods" },
	{ "event", "intel_pt/* intel_bts/* cs_etm/* arm_spe*/*",
	  "hardware traces need perf itself" },
};

static const struct perf_values *find_value(const char *option, const char *word)
{
	for (const struct perf_values *v = perf_values; v < perf_values + ARRAY_SIZE(perf_values);
	     v++)
		if (!strcmp(v->option, option) && has_word(v->words, word))
			return v;
	return NULL;
}

struct error *perf_value_check(const char *option, const char *list, char **rest)
{
	SCOPED(drop_memory) char *copy = xstrdup(list);
	SCOPED(buffer_release) struct buffer kept = { 0 };

	for (char *next = copy, *word; (word = strsep(&next, ","));) {
		const struct perf_values *known = find_value(option, word);

		if (known && known->advice)
			return error_new(ERROR_USAGE, "prof lacks perf's '%s' in --%s; %s", word,
					 option, known->advice);
		if (!known)
			buffer_printf(&kept, ",%s", word);
	}
	*rest = kept.size ? xstrdup(buffer_text(&kept) + 1) : NULL;
	return NULL;
}

struct error *perf_command_check(const char *name)
{
	static const struct {
		const char *names, *advice;
	} commands[] = {
		{ "iostat", "count the I/O PMUs with 'prof stat -a -e PMU/EVENT/'" },
		{ "probe", "nothing needs adding first: use -e func:NAME or -e %provider:name" },
		{ "buildid-cache",
		  "'prof sdt --scan' finds markers, and a recording already holds its function names" },
		{ "archive buildid-list",
		  "a recording already holds its function names, so copy just the file" },
		{ "inject",
		  "prof reads perf maps and jitdump files directly, so nothing needs injecting" },
		{ "lock", "'prof record --off-cpu' and then 'prof locks' show contended locks" },
		{ "sched kwork", "'prof record --off-cpu' shows where threads wait" },
		{ "trace ftrace kmem",
		  "record tracepoints with -e SYSTEM:NAME, and print them with 'prof script'" },
		{ "timechart data", "'prof export' writes timelines, CTF and other formats" },
		{ "mem c2c",
		  "-e cache-misses shows the code that misses, and -e mem:SYMBOL:w who writes a variable" },
		{ "evlist", "'prof report' names a recording's events" },
		{ "kvm", "run prof inside the guest" },
		{ "test config", "'prof doctor' shows what works here, and there are no settings" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (has_word(commands[i].names, name))
			return error_new(ERROR_USAGE, "prof lacks perf's command '%s'; %s", name,
					 commands[i].advice);
	return NULL;
}
