#include "lib/analysis/heap/plan.h"

#include "lib/analysis/allocators/find.h"
#include "lib/analysis/heap/install.h"
#include "lib/arch/host.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/bpf/image.h"
#include "lib/capture/files.h"
#include "lib/object/symtab.h"
#include "lib/process/linked_files.h"
#include "lib/process/procfs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>

#define RETURNS_NAME "the allocator's returns"

static const struct {
	const char *name;
	enum heap_role role;
	bool is_operator;
} functions[] = {
	{ "malloc", HEAP_MALLOC, false },
	{ "calloc", HEAP_CALLOC, false },
	{ "realloc", HEAP_REALLOC, false },
	{ "memalign", HEAP_MEMALIGN, false },
	{ "aligned_alloc", HEAP_MEMALIGN, false },
	{ "posix_memalign", HEAP_POSIX_MEMALIGN, false },
	{ "free", HEAP_FREE, false },
	{ "operator new", HEAP_MALLOC, true },
	{ "operator new[]", HEAP_MALLOC, true },
	{ "operator delete", HEAP_FREE, true },
	{ "operator delete[]", HEAP_FREE, true },
};

uint64_t heap_find_symbol(const struct elf_file *file, const char *name)
{
	GElf_Sym symbol;

	return elf_file_find_symbol(file, name, &symbol) ? symbol.st_value : 0;
}

static struct error *add_spec(event_specs *specs, const char *text, const char *file)
{
	TRY(event_specs_parse(specs, text));
	vec_last(specs).use = USE_ANALYSIS;
	vec_last(specs).analysis = ANALYSIS_HEAP;
	vec_last(specs).user_only = true;
	vec_last(specs).file = file ? xstrdup(file) : NULL;
	return NULL;
}

/* Python then sets up its allocators anew, which removes the library's hooks. */
static bool resets_python_allocators(char *const *command)
{
	const char *allocator = getenv("PYTHONMALLOC") ?: "";

	if (*allocator)
		return !text_starts_with(allocator, "malloc");
	for (char *const *word = command; word && *word; word++)
		if (!strcmp(*word, "-Xdev") ||
		    (!strcmp(*word, "-X") && word[1] && !strcmp(word[1], "dev")))
			return true;
	return *(getenv("PYTHONDEVMODE") ?: "");
}

static struct error *plan_library(struct heap_plan *plan, const struct heap_request *request,
				  event_specs *specs)
{
	const char *preloaded = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");
	bool can_probe = !geteuid();
	SCOPED(drop_memory)
	char *path = NULL, *watch = xasprintf("mem:%#lx:w/name=heap/", WATCHED_ADDRESS);

	if (!can_probe && !HOST_HAS_WATCHPOINTS)
		return error_new(ERROR_FAILED, "on arm64, --heap needs root; use sudo");
	TRY(heap_library_install(&path));
	plan->method = HEAP_BY_LIBRARY;
	vec_push(&plan->environment,
		 xasprintf("LD_PRELOAD=%s%s%s", path, preloaded ? ":" : "", preloaded ?: ""));
	vec_push(&plan->environment,
		 xasprintf(HEAP_VARIABLE "=%" PRIu64 "%s", plan->mean, can_probe ? "" : ",watch"));
	/* GCC's AddressSanitizer would end a child process in which it is not the first library. */
	vec_push(&plan->environment, xasprintf("ASAN_OPTIONS=%s%sverify_asan_link_order=0",
					       sanitizer ?: "", sanitizer ? ":" : ""));
	if (resets_python_allocators(request->command))
		notify(&request->notifier,
		       "with -X dev or PYTHONMALLOC, Python's objects of up to 512 bytes are not seen; set PYTHONMALLOC=malloc, or malloc_debug");
	if (!can_probe)
		return add_spec(specs, watch, NULL);
	TRY(add_spec(specs,
		     "func:prof_heap_allocated(size=arg1:u64,address=arg2:x64,mean=arg3:u64)",
		     path));
	return add_spec(specs, "func:prof_heap_freed(address=arg1:x64)/call-graph=none/", path);
}

/* Go's linker turns the runtime's sampling off unless the program can read the profile. */
static bool has_go_sampling(const struct elf_file *file)
{
	static const char *const readers[] = { "runtime.MemProfile", "runtime.memProfileInternal" };
	struct bytes names = elf_file_section_bytes(file, ".gopclntab");

	if (!names.size)
		names = elf_file_section_bytes(file, ".data.rel.ro.gopclntab");
	if (!names.size)
		names = elf_file_section_bytes(file, ".data.rel.ro");
	for (size_t i = 0; names.size && i < ARRAY_SIZE(readers); i++)
		if (memmem(names.data, names.size, readers[i], strlen(readers[i]) + 1))
			return true;
	return false;
}

static struct error *plan_go(struct heap_plan *plan, const struct heap_request *request,
			     const struct elf_file *file, event_specs *specs)
{
	if (has_go_sampling(file)) {
		plan->method = HEAP_BY_GO;
		if (plan->mean != DEFAULT_HEAP_MEAN)
			notify(&request->notifier,
			       "Go samples its heap at the rate of runtime.MemProfileRate, so the BYTES of --heap are ignored");
		TRY(add_spec(
			specs,
			"func:runtime.profilealloc(size=arg3:u64,address=arg2:x64)/stack-size=2048/",
			NULL));
		return add_spec(
			specs, "func:runtime.freeSpecial(address=arg2:x64)/call-graph=none/", NULL);
	}
	notify(&request->notifier,
	       "this Go program does not sample its heap, so there is no heap-live, and every allocation is probed; build it with net/http/pprof");
	plan->method = HEAP_BY_PROBES;
	plan->sees_frees = false;
	TRY(add_spec(specs, "func:runtime.mallocgc/stack-size=2048/", NULL));
	vec_last(specs).has_own_program = true;
	return NULL;
}

static struct error *plan_sampler(struct heap_plan *plan, const struct heap_request *request,
				  event_specs *specs)
{
	const struct heap_sampler *sampler = &plan->sampler;
	const struct sampler_probe *probes[] = { &sampler->allocated, &sampler->freed };

	notify(&request->notifier, "--heap uses %s's own samples, one for every %s allocated%s%s",
	       sampler->name, format_size(sampler->mean).text,
	       target_is_named(request->target) ? "; blocks from before the recording are not known"
						: "",
	       sampler->is_malloc
		       ? ""
		       : "; blocks from the C library's malloc are not seen, and --heap=BYTES has no effect");
	if (sampler->kind == SAMPLER_TCMALLOC)
		notify(&request->notifier,
		       "tcmalloc does not sample blocks that are aligned to over 8 KB, a realloc that stays in place, or in some builds the main thread's first 16 MB; " PROBE_INSTEAD);
	plan->method = HEAP_BY_SAMPLER;
	plan->mean = sampler->mean;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		TRY(add_spec(specs, probes[i]->event, sampler->path));
		if (probes[i] == &sampler->allocated)
			vec_last(&vec_last(specs).arguments).variable_addr = sampler->rate_addr;
		vec_for(call, &probes[i]->calls)
			vec_push(&vec_last(specs).calls, *call);
		vec_last(specs).filter = sampler->filter ? xstrdup(sampler->filter) : NULL;
	}
	return NULL;
}

/* `operators_file` has an allocator whose C++ operators bypass its malloc(), or is NULL. */
static struct error *plan_probes(struct heap_plan *plan, const char *operators_file,
				 event_specs *specs)
{
	SCOPED(string_vec_release) string_vec allocating = { 0 };

	plan->method = HEAP_BY_PROBES;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i].is_operator && !operators_file)
			continue;

		SCOPED(drop_memory)
		char *text = xasprintf("func:%s/call-graph=none/", functions[i].name);

		TRY(add_spec(specs, text, functions[i].is_operator ? operators_file : NULL));
		vec_last(specs).has_own_program = true;
		vec_last(specs).is_optional = i > 0;
		if (functions[i].role != HEAP_FREE)
			vec_push(&allocating, xstrdup(functions[i].name));
	}
	TRY(add_spec(specs, "func:malloc", NULL));
	vec_last(specs).has_own_program = true;
	vec_last(specs).alias = xstrdup(RETURNS_NAME);
	vec_last(specs).returns_of = allocating;
	allocating = (string_vec){ 0 };
	return NULL;
}

/* The library works there too, but its table of blocks would hide leaks from the sanitizer. */
static bool uses_sanitizer(const struct elf_file *file)
{
	SCOPED(string_vec_release) string_vec needed = { 0 };

	elf_file_dynamic_strings(file, DT_NEEDED, &needed);
	vec_for(name, &needed)
		if (strstr(*name, "san.so"))
			return true;
	return false;
}

const char *heap_why_not_preloaded(const struct elf_file *file)
{
	if (!elf_file_segment(file, PT_INTERP))
		return "is linked statically";
	if (((file->stat.st_mode & S_ISUID) && file->stat.st_uid != getuid()) ||
	    ((file->stat.st_mode & S_ISGID) && file->stat.st_gid != getgid()))
		return "is set-uid or set-gid";
	return heap_find_symbol(file, "malloc") ? "has its own malloc" : NULL;
}

/* What the files of a target show. The strings are borrowed. */
struct survey {
	const char *obstacle, *program; /* why the library cannot be preloaded, and into what */
	const char *operators_file;
	bool has_malloc;
	struct elf_file *go_file;
	VEC(const struct target_file *) allocators; /* the files that may have their own sampling */
};

static void survey_release(struct survey *survey)
{
	elf_file_free(survey->go_file);
	vec_release(&survey->allocators);
}

static void survey_file(struct survey *s, const struct target_file *each,
			const string_vec *programs)
{
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(each->open_path ?: each->path);

	if (!file)
		return;

	bool has_malloc = heap_find_symbol(file, "malloc");

	s->has_malloc |= has_malloc;
	if (has_malloc && heap_find_symbol(file, "_Znwm"))
		s->operators_file = s->operators_file ?: each->path;
	if (!s->obstacle && string_vec_contains(programs, each->path)) {
		s->obstacle =
			uses_sanitizer(file) ? "uses a sanitizer" : heap_why_not_preloaded(file);
		s->program = path_base(each->path);
	}
	if (heap_sampler_may_be_in(file))
		vec_push(&s->allocators, each);
	if (!s->go_file && elf_file_section_bytes(file, ".go.buildinfo").size)
		s->go_file = MOVE(file);
}

static bool python_uses_malloc(const struct target *target)
{
	SCOPED(drop_vec) id_vec pids = { 0 };

	if (!target_is_named(target))
		return text_starts_with(getenv("PYTHONMALLOC") ?: "", "malloc");
	error_free(target_list_processes(target, &pids)); /* reported later, on attach */
	vec_for(pid, &pids)
		if (procfs_lacks_setting(*pid, "PYTHONMALLOC=malloc"))
			return false;
	return true;
}

/* Keeps the first allocator whose sampling can be used, or else the first of all. */
static void choose_sampler(struct heap_sampler *chosen, const struct survey *survey,
			   const struct heap_request *request)
{
	vec_for(file, &survey->allocators) {
		struct heap_sampler found = { 0 };

		heap_sampler_find(&found, *file, request->target, request->command);
		if (!chosen->kind || (found.mean && !chosen->mean)) {
			heap_sampler_release(chosen);
			*chosen = found;
		} else {
			heap_sampler_release(&found);
		}
	}
}

/* An allocator that is not malloc, as in a Rust program, is seen only by its own sampling. */
static void warn_of_hidden_allocator(const struct heap_sampler *sampler,
				     const struct notifier *notifier)
{
	if (sampler->kind && !sampler->is_malloc)
		notify(notifier, "'%s' has a %s beside malloc, whose blocks are not seen: %s",
		       path_base(sampler->path), sampler->name,
		       sampler->mean ? "its own sampling needs root"
				     : sampler->advice ?: "it is built without its own sampling");
}

struct error *heap_plan_init(struct heap_plan *plan, const struct heap_request *request,
			     event_specs *specs)
{
	SCOPED(target_files_release) target_files files = { 0 };
	SCOPED(string_vec_release) string_vec programs = { 0 };
	SCOPED(survey_release) struct survey survey = { 0 };
	bool is_launched = !target_is_named(request->target);

	*plan = (struct heap_plan){ .mean = request->mean, .sees_frees = true };
	if (target_is_machine(request->target) || request->target->cpus.count ||
	    request->target->tids.count)
		return error_new(
			ERROR_USAGE,
			"--heap must see every free of a process, and of no other; name a command, or use -p or --tree");
	plan->python_uses_malloc = python_uses_malloc(request->target);
	target_list_files(request->target, request->command, &files);
	if (is_launched)
		programs_of_command(request->command, &programs);
	vec_for(file, &files)
		survey_file(&survey, file, &programs);
	choose_sampler(&plan->sampler, &survey, request);

	const struct heap_sampler *sampler = &plan->sampler;
	bool can_preload = is_launched && !survey.obstacle && !survey.go_file;

	if (sampler->mean && !geteuid() && !survey.go_file &&
	    !(sampler->is_malloc && (can_preload || request->has_given_mean)))
		return plan_sampler(plan, request, specs);
	warn_of_hidden_allocator(sampler, &request->notifier);
	if (can_preload)
		return plan_library(plan, request, specs);

	SCOPED(drop_memory)
	char *reason = survey.go_file ? xstrdup("the target is a Go program")
		       : is_launched  ? xasprintf("'%s' %s", survey.program, survey.obstacle)
				      : xstrdup("the target is already running");

	if (geteuid())
		return error_new(
			ERROR_FAILED,
			"%s, so --heap must probe its allocator, which needs root; use sudo",
			reason);
	if (survey.go_file)
		return plan_go(plan, request, survey.go_file, specs);
	if (!survey.has_malloc)
		return error_new(
			ERROR_FAILED,
			"%s, and has no symbol for malloc, so --heap cannot see its allocator; use a build that is not stripped",
			reason);
	notify(&request->notifier, "%s, so --heap probes every call of its allocator%s", reason,
	       is_launched ? "" : ", and does not know of the blocks that it already has");
	if (sampler->is_malloc && (sampler->mean || sampler->advice))
		notify(&request->notifier,
		       "%s's own samples would cost the target far less, but %s", sampler->name,
		       sampler->advice ?: "they are used only for --heap without BYTES");
	return plan_probes(plan, survey.operators_file, specs);
}

static enum heap_role role_of(const struct event *event)
{
	if (!strcmp(event->name, RETURNS_NAME))
		return HEAP_RETURN;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(event->name + strlen("func:"), functions[i].name))
			return functions[i].role;
	return HEAP_COLLECTED;
}

static struct heap_settings settings_of(const struct heap_plan *plan)
{
	bool is_x86 = HOST_MACHINE == EM_X86_64;

	return (struct heap_settings){
		.mean = plan->mean,
		.arguments_at = { host_pt_regs_offset(is_x86 ? "di" : "x0"),
				  host_pt_regs_offset(is_x86 ? "si" : "x1"),
				  host_pt_regs_offset(is_x86 ? "dx" : "x2") },
		.go_argument_at = host_pt_regs_offset(is_x86 ? "ax" : "x0"),
		.result_at = host_pt_regs_offset(is_x86 ? "ax" : "x0"),
		.sp_at = host_pt_regs_offset("sp"),
		.pc_at = host_pt_regs_offset(HOST_PC_NAME),
	};
}

struct error *heap_plan_attach(struct heap_plan *plan, struct programs *programs,
			       const struct event_list *events, const struct probe_set *probes,
			       struct notifier notifier)
{
	const struct heap_settings settings = settings_of(plan);

	if (plan->method != HEAP_BY_PROBES)
		return NULL;
	if (programs->stacks)
		plan->object = programs_load(programs, BPF_IMAGE(heap),
					     (struct bytes){ &settings, sizeof(settings) });
	if (!plan->object)
		return error_new(ERROR_FAILED, "--heap needs BPF for this target, but %s",
				 programs->load_error);
	vec_for(event, &events->events)
		vec_for(kernel_event, &event->kernel_events)
			if (event->has_own_program)
				bpf_map_update_elem(
					bpf_object__find_map_fd_by_name(plan->object, "roles"),
					&kernel_event->probe, &(uint32_t){ role_of(event) },
					BPF_ANY);
	programs_connect(programs, plan->object);
	programs_continue_hits(programs, plan->object);
	programs->host.attach_to_probes(programs->host.context, PROBE_PROGRAM_OWN,
					bpf_object_program_fd(plan->object, "on_allocator"));

	/* An entry, a return and a free; usually two of them are single-stepped. */
	uint64_t cost_ns =
		probes->costs.emulated_ns + (plan->sees_frees ? 2 * probes->costs.stepped_ns : 0);

	notify(&notifier,
	       "each allocation will cost the target about %s, which at 100,000 a second is %.0f%% of a CPU; --max-overhead sets a limit",
	       format_duration(cost_ns).text, (double)cost_ns / 100);
	return NULL;
}

void heap_plan_release(struct heap_plan *plan)
{
	string_vec_release(&plan->environment);
	heap_sampler_release(&plan->sampler);
	bpf_object__close(MOVE(plan->object));
}
