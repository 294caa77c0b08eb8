#include "lib/bpf/programs.h"

#include "lib/arch/host.h"
#include "lib/base/capability.h"
#include "lib/bpf/btf.h"
#include "lib/bpf/image.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>

DEFINE_DROP(bpf_object, struct bpf_object, bpf_object__close)

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("PROF_DEBUG_BPF") ? vfprintf(stderr, format, args)
								 : 0;
}

static void blame_kernel(struct programs *p, const char *reason)
{
	p->load_error = xasprintf(
		"the kernel refuses prof's BPF program (%s); prof needs Linux 5.15 or later (6.0 on arm64) with BTF, and PROF_DEBUG_BPF=1 shows why",
		reason);
}

static bool has_privilege(struct programs *p)
{
	if (!BPF_IMAGE(stacks).size)
		p->load_error = xstrdup(
			"this prof was built without BPF; install clang, and build it again");
	else if (!has_capability(CAP_SYS_ADMIN) &&
		 !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		p->load_error = xstrdup(
			"loading BPF programs needs CAP_BPF and CAP_PERFMON; use sudo, or grant them with 'setcap cap_bpf,cap_perfmon=ep' on prof");
	libbpf_set_print(print_if_debugging);
	return !p->load_error;
}

bool programs_can_load(struct programs *p)
{
	if (p->load_error || !has_privilege(p))
		return false;
	if (p->offsets.mm_at)
		return true;

	SCOPED(drop_btf) struct btf *types = kernel_types_open("/sys/kernel/btf/vmlinux");
	const struct kernel_field fields[] = {
		{ "task_struct.mm", &p->offsets.mm_at },
		{ HOST_THREAD_POINTER_FIELD, &p->offsets.thread_pointer_at },
		{ "mm_struct.start_stack", &p->offsets.start_stack_at },
		{ "mm_struct.start_code", &p->offsets.start_code_at },
		{ "mm_struct.exe_file", &p->offsets.exe_file_at },
		{ "file.f_inode", &p->offsets.inode_at },
		{ "inode.i_ino", &p->offsets.inode_number_at },
		{ "inode.i_size", &p->offsets.file_size_at },
		{ "pt_regs.sp", &p->offsets.sp_at },
		{ "vm_area_struct.vm_end", &p->offsets.vm_end_at },
		{ "task_struct.__state", &p->offsets.state_at },
		{ "task_struct.pid", &p->offsets.tid_at },
		{ "task_struct.tgid", &p->offsets.tgid_at },
		{ "task_struct.stack", &p->offsets.stack_at },
		{ "task_struct.files", &p->offsets.files_at },
		{ "files_struct.fdt", &p->offsets.fd_table_at },
		{ "fdtable.max_fds", &p->offsets.max_fds_at },
		{ "fdtable.fd", &p->offsets.fds_at },
		{ "inode.i_mode", &p->offsets.mode_at },
	};

	if (!kernel_types_find(types, fields, ARRAY_SIZE(fields)))
		blame_kernel(p, "its BTF is missing, or lacks a field");
	return !p->load_error;
}

static void load_only_if(struct bpf_object *object, const char *name, bool is_needed)
{
	struct bpf_program *program =
		object ? bpf_object__find_program_by_name(object, name) : NULL;

	if (program)
		bpf_program__set_autoload(program, is_needed);
}

struct bpf_object *programs_load(struct programs *p, struct bytes image, struct bytes settings)
{
	SCOPED(drop_bpf_object)
	struct bpf_object *object = bpf_object__open_mem(image.data, image.size, NULL);

	/* Verifying a program is most of what loading costs. */
	load_only_if(object, "on_hit", p->host.has_probes);
	load_only_if(object, "on_wakeup", p->waits);
	if (object && settings.size)
		bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
					   settings.data, settings.size);
	if (object && !bpf_object__load(object))
		return MOVE(object);
	blame_kernel(p, strerror(errno));
	return NULL;
}

int bpf_object_program_fd(struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

static void set_next_program(struct bpf_object *object, const char *map, int program_fd)
{
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, map), &(uint32_t){ 0 },
			    &program_fd, BPF_ANY);
}

void programs_prepend(struct programs *p, struct bpf_object *object, const char *name)
{
	set_next_program(object, "next_program", p->first_fd);
	p->first_fd = bpf_object_program_fd(object, name);
}

static void link_late_programs(const struct programs *p, struct bpf_object *from,
			       struct bpf_object *to)
{
	set_next_program(from, "next_program", bpf_object_program_fd(to, "on_sample"));
	if (p->host.has_probes)
		set_next_program(from, "next_hit_program", bpf_object_program_fd(to, "on_hit"));
	if (p->waits)
		set_next_program(from == p->stacks ? p->waits : from, "next_wakeup_program",
				 bpf_object_program_fd(to, "on_wakeup"));
}

static void end_chains(const struct programs *p, struct bpf_object *last)
{
	set_next_program(last, "next_program", bpf_object_program_fd(p->waits, "finish_sample"));
	set_next_program(last == p->stacks ? p->waits : last, "next_wakeup_program",
			 bpf_object_program_fd(p->waits, "finish_wakeup"));
}

struct bpf_object *programs_load_late(struct programs *p, struct bytes image,
				      enum attachment_type type)
{
	struct bpf_object *before = p->stacks, *after = NULL;

	if (p->late[type] || programs_late_error(p, type))
		return p->late[type];

	struct bpf_object *object =
		programs_load(p, image, (struct bytes){ &p->offsets, sizeof(p->offsets) });

	if (!object) {
		/* The kernel may still accept the others. */
		p->late_errors[type] = MOVE(p->load_error);
		return NULL;
	}
	for (enum attachment_type other = 0; other < ATTACHMENT_TYPES; other++) {
		if (p->late[other] && other < type)
			before = p->late[other];
		else
			after = after ?: p->late[other];
	}
	programs_connect(p, object);
	if (after)
		link_late_programs(p, object, after);
	else if (p->waits)
		end_chains(p, object);
	link_late_programs(p, before, object);
	if (before == p->stacks && !after)
		p->host.attach_to_probes(p->host.context, PROBE_PROGRAM_CHAIN,
					 bpf_object_program_fd(p->stacks, "before_hit"));
	return p->late[type] = object;
}

bool programs_load_waits(struct programs *p, struct bytes image)
{
	p->waits = programs_load(p, image, (struct bytes){ &p->offsets, sizeof(p->offsets) });
	if (!p->waits)
		return false;
	set_next_program(p->waits, "next_program", p->first_fd);
	end_chains(p, p->stacks);
	return true;
}

void programs_continue_hits(const struct programs *p, struct bpf_object *object)
{
	set_next_program(object, "next_hit_program",
			 bpf_object_program_fd(p->stacks, "before_hit"));
}

static bool load_stacks(struct programs *p, struct stack_settings settings)
{
	p->stacks =
		programs_load(p, BPF_IMAGE(stacks), (struct bytes){ &settings, sizeof(settings) });
	return p->stacks;
}

bool programs_open(struct programs *p, bool extends_stacks)
{
	if (!programs_can_load(p))
		return false;

	bool has_find_vma =
		libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_find_vma, NULL) > 0;

	if (load_stacks(p, (struct stack_settings){ extends_stacks, has_find_vma, p->offsets }))
		p->first_fd = bpf_object_program_fd(p->stacks, "before_sample");
	return p->stacks;
}

struct error *programs_load_target_filter(struct programs *p)
{
	if (!p->load_error)
		p->target_filter = programs_load(p, BPF_IMAGE(target_filter), (struct bytes){ 0 });
	if (p->target_filter)
		p->fork_link = bpf_program__attach(
			bpf_object__find_program_by_name(p->target_filter, "on_fork"));
	if (p->target_filter && !p->fork_link)
		blame_kernel(p, strerror(errno));
	if (p->load_error)
		return error_new(ERROR_FAILED, "--per-cpu-timers needs BPF, but %s", p->load_error);
	programs_prepend(p, p->target_filter, "filter_sample");
	return NULL;
}

void programs_add_target(struct programs *p, uint32_t pid)
{
	SCOPED(drop_fd) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	bpf_map_update_elem(bpf_object__find_map_fd_by_name(p->target_filter, "targets"), &pidfd,
			    &(int){ 1 }, BPF_ANY);
}

void programs_connect(const struct programs *p, struct bpf_object *object)
{
	static const char *const maps[BPF_OUTPUTS] = { [OUTPUT_SAMPLES] = "sample_output",
						       [OUTPUT_HITS] = "hit_output",
						       [OUTPUT_STACKS] = "stack_output",
						       [OUTPUT_SWITCHES] = "switch_output",
						       [OUTPUT_WAKERS] = "waker_output" };

	for (enum bpf_output output = 0; output < BPF_OUTPUTS; output++) {
		int map = bpf_object__find_map_fd_by_name(object, maps[output]), fd;
		uint32_t cpu;

		for (int n = 0;
		     map >= 0 && (fd = p->host.output_fd(p->host.context, output, n, &cpu)) >= 0;
		     n++)
			if (fd)
				bpf_map_update_elem(map, &cpu, &fd, BPF_ANY);
	}
}

void programs_set_host(struct programs *p, struct program_host host)
{
	p->host = host;
	if (p->stacks)
		programs_connect(p, p->stacks);
	if (p->waits)
		programs_connect(p, p->waits);
	for (int type = 0; type < ATTACHMENT_TYPES; type++)
		if (p->late[type])
			programs_connect(p, p->late[type]);
}

bool programs_name_kernel_address(void *programs, uint64_t runtime_addr, struct buffer *out)
{
	struct programs *p = programs;
	struct kernel_symbol_query query = { .address = runtime_addr };
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &query,
					 .ctx_size_in = sizeof(query) };

	if (!p->stacks && !p->load_error && has_privilege(p))
		load_stacks(p, (struct stack_settings){ 0 });
	if (!p->stacks ||
	    bpf_prog_test_run_opts(bpf_object_program_fd(p->stacks, "name_address"), &run))
		return false;
	buffer_add_text(out, query.text);
	return out->size;
}

void programs_release(struct programs *p)
{
	bpf_link__destroy(p->fork_link);
	for (int type = 0; type < ATTACHMENT_TYPES; type++) {
		bpf_object__close(p->late[type]);
		free(p->late_errors[type]);
	}
	bpf_object__close(p->waits);
	bpf_object__close(p->target_filter);
	bpf_object__close(p->stacks);
	free(p->load_error);
	*p = (struct programs){ 0 };
}
