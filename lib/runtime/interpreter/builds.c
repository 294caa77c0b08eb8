#include "lib/runtime/interpreter/builds.h"

#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/bpf/mm_key.h"
#include "lib/bpf/variable.h"
#include "lib/runtime/interpreter/variables.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#define REMIND_AFTER_NS (100 * NS_PER_MS)

enum {
	MAX_REMEMBERED = 4096 /* address spaces, or processes */
};

static void build_free(struct interpreter_build *build)
{
	free(build->version);
	free(build->problem);
	vec_release(&build->loop_ranges);
	free(build);
}

void builds_release(struct builds *b)
{
	map_for(slot, &b->by_object)
		build_free(slot->pointer);
	map_release(&b->by_object);
	vec_release(&b->inspected);
	map_release(&b->by_space);
	map_release(&b->announced_ns);
}

static struct interpreter_build *inspect(struct builds *b, struct object *object)
{
	const struct elf_file *file = object->file;
	struct interpreter_build *build = xcalloc(1, sizeof(*build));

	build->object = object;
	if (!b->language->inspect(file, build)) {
		build_free(build);
		return NULL;
	}
	if (file->header.e_machine != HOST_MACHINE ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64) {
		free(build->problem);
		build->problem = xstrdup("it is 32-bit code, or for another CPU");
	}
	variable_set_guard(&build->config.state, file);
	if (b->language->reads_variables && b->variables)
		variables_configure(build, b->variables, b->notifier);
	/* In a program that has the interpreter linked into it, the rest is the user's own code. */
	object->is_interpreter =
		!tls_is_main_module(file) ||
		text_starts_with(path_base(object->identity.path), b->language->program);
	return build;
}

struct interpreter_build *builds_of_object(struct builds *b, struct object *object)
{
	uint32_t *inspected = vec_at(&b->inspected, object->id);

	if (*inspected == object->serial)
		return map_get_pointer(&b->by_object, object->id);
	*inspected = object->serial;

	struct interpreter_build *build =
		object->identity.kind == OBJECT_FILE && object_is_readable(object)
			? inspect(b, object)
			: NULL;

	if (build) {
		map_put_pointer(&b->by_object, object->id, build);
		object->holders++; /* for the rest of the run */
	}
	return build;
}

/* If there are several, the lowest is the executable's, whose symbols interpose the others'. */
struct process_interpreter builds_of_space(struct builds *b, const struct address_space *space)
{
	uint64_t known = map_get(&b->by_space, space->serial);

	if (!known) {
		known = 1;
		for (size_t i = 0; known == 1 && i < space->mappings.count; i++)
			if (builds_of_object(b, space->mappings.items[i].object))
				known = i + 2;
		if (b->by_space.count > MAX_REMEMBERED)
			map_release(&b->by_space);
		map_put(&b->by_space, space->serial, known);
	}
	if (known == 1)
		return (struct process_interpreter){ 0 };

	const struct mapping *mapping = &space->mappings.items[known - 2];

	return (struct process_interpreter){ builds_of_object(b, mapping->object), mapping->bias };
}

struct interpreter_config builds_config(struct process_interpreter found,
					const struct address_space *space)
{
	struct interpreter_config config = found.build->config;

	variable_relocate(&config.state, found.bias);
	config.has_musl = space_has_musl(space);
	return config;
}

bool builds_can_read(struct builds *b, const struct interpreter_build *build)
{
	if (!b->programs || build->problem)
		return false;
	b->program =
		programs_load_late(b->programs, b->language->bpf_image(), b->language->attachment);
	return b->program;
}

static void update_config(const struct builds *b, struct mm_key key,
			  const struct interpreter_config *config)
{
	bpf_map_update_elem(bpf_object__find_map_fd_by_name(b->program, "configs"), &key, config,
			    BPF_ANY);
}

void builds_announce_program(struct builds *b, const struct interpreter_build *build)
{
	const struct elf_file *file = build->object->file;
	struct interpreter_config config = build->config;
	uint64_t start_code = UINT64_MAX;

	if (!builds_can_read(b, build) || !tls_is_main_module(file))
		return;
	vec_for(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			start_code = MIN(start_code, segment->p_vaddr);
	variable_relocate(&config.state, -start_code);
	config.is_relative = true;
	update_config(b, mm_key_of_program(file), &config);
}

void builds_announce_process(struct builds *b, uint32_t pid, const struct address_space *space)
{
	struct process_interpreter found = builds_of_space(b, space);
	const struct interpreter_build *build = found.build;
	struct mm_key key;

	if (!build || !builds_can_read(b, build))
		return;
	builds_announce_program(b, build);
	if (!mm_key_of_process(pid, &key))
		return;

	struct interpreter_config config = builds_config(found, space);

	update_config(b, key, &config);
}

void builds_remind(struct builds *b, uint32_t pid, const struct address_space *space)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns - map_get(&b->announced_ns, pid) < REMIND_AFTER_NS)
		return;
	if (b->announced_ns.count > MAX_REMEMBERED)
		map_release(&b->announced_ns);
	map_put(&b->announced_ns, pid, now_ns);
	builds_announce_process(b, pid, space);
}
