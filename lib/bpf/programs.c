#include "lib/bpf/programs.h"

#include "lib/arch/host.h"
#include "lib/bpf/btf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/syscall.h>

/* Hidden, since through the GOT an arm64 linker gives all labels of a section one address. */
#define EMBED(name)                                                                           \
	extern __attribute__((visibility("hidden"))) const char name##_start[], name##_end[]; \
	__asm__(".pushsection .rodata\n.balign 8\n" #name "_start:\n.incbin \"" BPF_OBJECTS   \
		"/" #name ".bpf.o\"\n" #name "_end:\n.popsection")

EMBED(stacks);
EMBED(labels);
EMBED(target);
EMBED(arguments);

DEFINE_DROP(bpf_object, struct bpf_object, bpf_object__close)

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("PROF_DEBUG_BPF") ? vfprintf(stderr, format, args)
								 : 0;
}

static void refuse(struct programs *p, const char *reason)
{
	p->load_error = xasprintf(
		"the kernel refuses prof's BPF program (%s); it takes Linux 5.15 or later (6.0 on arm64) with BTF, and PROF_DEBUG_BPF=1 shows why",
		reason);
}

static struct bpf_object *load(struct programs *p, struct bytes image, struct bytes settings)
{
	SCOPED(drop_bpf_object)
	struct bpf_object *object = bpf_object__open_mem(image.data, image.size, NULL);

	if (object && settings.size)
		bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
					   settings.data, settings.size);
	if (object && !bpf_object__load(object))
		return MOVE(object);
	refuse(p, strerror(errno));
	return NULL;
}

static int program_fd(struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

static bool find_offsets(struct stack_settings *s)
{

	SCOPED(drop_btf) struct btf *k = kernel_types_open("/sys/kernel/btf/vmlinux");

	const struct kernel_field fields[] = {
		{ "task_struct.mm", &s->mm_at },
		{ HOST_THREAD_POINTER_FIELD, &s->thread_pointer_at },
		{ "mm_struct.start_stack", &s->start_stack_at },
		{ "pt_regs.sp", &s->sp_at },
		{ "vm_area_struct.vm_end", &s->vm_end_at },
	};

	return kernel_types_find(k, fields, ARRAY_SIZE(fields));
}

static bool may_load(struct programs *p)
{
	if (stacks_end - stacks_start == 0)
		p->load_error = xstrdup(
			"this prof was built without BPF; install clang, and build it again");
	else if (!kernel_has_capability(CAP_SYS_ADMIN) &&
		 !(kernel_has_capability(CAP_BPF) && kernel_has_capability(CAP_PERFMON)))
		p->load_error = xstrdup(
			"that takes CAP_BPF and CAP_PERFMON; use sudo, or grant them with 'setcap cap_bpf,cap_perfmon=ep' on prof");
	libbpf_set_print(print_if_debugging);
	return !p->load_error;
}

static void load_stack_programs(struct programs *p, const struct stack_settings *settings)
{
	p->stacks = load(p, (struct bytes){ stacks_start, stacks_end - stacks_start },
			 (struct bytes){ settings, sizeof(*settings) });
}

/* Makes a program the first of the chain. It ends in a tail call to the one that was first. */
static int prepend(struct programs *p, struct bpf_object *object, const char *name)
{
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "next_program"),
			    &(uint32_t){ 0 }, &p->first_fd, BPF_ANY);
	return program_fd(object, name);
}

int programs_open(struct programs *p, bool extends_stacks, bool sends_stored_labels)
{
	struct stack_settings settings = { .extends_stacks = extends_stacks };

	if (!may_load(p))
		return -1;
	if (!find_offsets(&settings)) {
		refuse(p, "its BTF is missing, or lacks a field");
		return -1;
	}
	settings.has_find_vma =
		libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_find_vma, NULL) > 0;
	load_stack_programs(p, &settings);
	if (!p->stacks)
		return -1;
	p->first_fd = program_fd(p->stacks, "before_sample");
	if (sends_stored_labels)
		p->first_fd = prepend(p, p->arguments, "send_stored_labels");
	return p->first_fd;
}

bool programs_load_arguments(struct programs *p)
{
	struct hit_settings settings = { .pc_at = host_pt_regs_offset(HOST_PC_NAME) };
	struct stack_settings offsets;

	if (p->has_tried_arguments)
		return p->arguments;
	p->has_tried_arguments = true;
	if (may_load(p) && find_offsets(&offsets)) {
		settings.mm_at = offsets.mm_at;
		p->arguments =
			load(p, (struct bytes){ arguments_start, arguments_end - arguments_start },
			     (struct bytes){ &settings, sizeof(settings) });
	}
	free(MOVE(p->load_error)); /* probes do without it, and the other programs may yet load */
	return p->arguments;
}

struct error *programs_load_target_filter(struct programs *p, int *fd)
{
	if (!p->load_error)
		p->target_filter =
			load(p, (struct bytes){ target_start, target_end - target_start },
			     (struct bytes){ 0 });
	if (p->target_filter)
		p->fork_link = bpf_program__attach(
			bpf_object__find_program_by_name(p->target_filter, "on_fork"));
	if (p->target_filter && !p->fork_link)
		refuse(p, strerror(errno));
	if (p->load_error)
		return error_new(ERROR_FAILED, "--per-cpu-timers needs BPF, but %s", p->load_error);

	*fd = prepend(p, p->target_filter, "filter_sample");
	return NULL;
}

void programs_add_target(struct programs *p, uint32_t pid)
{
	SCOPED(drop_fd) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	bpf_map_update_elem(bpf_object__find_map_fd_by_name(p->target_filter, "targets"), &pidfd,
			    &(int){ 1 }, BPF_ANY);
}

static void connect_output(const struct programs *p, struct bpf_object *object, const char *map,
			   enum side_channel side)
{
	uint32_t cpu;

	for (int i = 0, fd; (fd = capture_side_fd(p->capture, side, i, &cpu)) >= 0; i++)
		bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, map), &cpu, &fd,
				    BPF_ANY);
}

static void connect_arguments(struct programs *p, const struct event_list *events)
{
	int sites = bpf_object__find_map_fd_by_name(p->arguments, "sites");

	vec_for(event, &events->events)
		vec_for(kernel_event, &event->kernel_events)
			vec_for(site, &kernel_event->program_sites)
				bpf_map_update_elem(sites,
						    &(uint32_t){ hit_site_key(kernel_event->probe,
									      site->file_offset) },
						    &site->reads, BPF_ANY);
	connect_output(p, p->arguments, "output", SIDE_HIT_ARGUMENTS);
	connect_output(p, p->arguments, "sample_output", SIDE_STORED_LABELS);
	capture_attach_hit_program(p->capture, program_fd(p->arguments, "read_arguments"));
}

void programs_connect(struct programs *p, struct capture *capture, const struct event_list *events)
{
	p->capture = capture;
	if (!p->stacks)
		return;
	if (p->arguments)
		connect_arguments(p, events);
	connect_output(p, p->stacks, "stack_output", SIDE_STACKS);
	connect_output(p, p->stacks, "sample_output", SIDE_SAMPLE_LABELS);
}

static bool describe_address(void *context, uint64_t runtime_addr, struct buffer *out)
{
	struct programs *p = context;
	struct kernel_place place = { .address = runtime_addr };
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &place,
					 .ctx_size_in = sizeof(place) };

	if (!p->stacks && !p->load_error && may_load(p))
		load_stack_programs(p, &(struct stack_settings){ 0 });
	if (!p->stacks || bpf_prog_test_run_opts(program_fd(p->stacks, "name_address"), &run))
		return false;
	buffer_add_text(out, place.text);
	return out->size;
}

struct kernel_lookup programs_kernel_lookup(struct programs *p)
{
	return (struct kernel_lookup){ describe_address, p };
}

bool programs_load_labels(struct programs *p)
{
	if (p->labels || p->load_error)
		return p->labels;
	p->labels = load(p, (struct bytes){ labels_start, labels_end - labels_start },
			 (struct bytes){ 0 });
	if (!p->labels)
		return false;

	int on_sample = program_fd(p->labels, "on_sample");

	connect_output(p, p->labels, "sample_output", SIDE_SAMPLE_LABELS);
	connect_output(p, p->labels, "hit_output", SIDE_HIT_LABELS);
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(p->stacks, "next_program"),
			    &(uint32_t){ 0 }, &on_sample, BPF_ANY);
	capture_attach_to_markers(p->capture, program_fd(p->labels, "on_hit"));
	return true;
}

bool programs_get_family(struct programs *p, const struct mm_key *key, struct mm_label_config *out)
{
	return !bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(p->labels, "configs"), key,
				    out);
}

void programs_put_family(struct programs *p, const struct mm_key *key,
			 const struct mm_label_config *config)
{
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(p->labels, "configs"), key, config,
			    BPF_ANY);
}

void programs_release(struct programs *p)
{
	bpf_link__destroy(p->fork_link);
	bpf_object__close(p->target_filter);
	bpf_object__close(p->arguments);
	bpf_object__close(p->labels);
	bpf_object__close(p->stacks);
	free(p->load_error);
	*p = (struct programs){ 0 };
}
