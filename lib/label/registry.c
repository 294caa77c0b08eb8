#include "lib/label/registry.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/bpf/image.h"
#include "lib/process/procfs.h"
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#define REMIND_AFTER_NS (100 * NS_PER_MS)

static void process_free(struct labelled_process *process)
{
	if (!process)
		return;
	vec_release(&process->instances);
	otel_process_release(&process->otel);
	free(process);
}

void registry_forget(struct registry *r, uint32_t pid)
{
	process_free(map_get_pointer(&r->processes, pid));
	map_remove(&r->processes, pid);
}

void registry_release(struct registry *r)
{
	map_for(slot, &r->processes)
		process_free(slot->pointer);
	map_release(&r->processes);
	vec_release(&r->providers);
	vec_release(&r->by_object);
	bpf_object__close(MOVE(r->program));
}

/* Loads the label program if that has not been done. False if it cannot be. */
static bool load_program(struct registry *r)
{
	struct programs *programs = r->programs;

	if (r->program || programs->load_error)
		return r->program;
	r->program = programs_load(programs, BPF_IMAGE(labels), (struct bytes){ 0 });
	if (!r->program)
		return false;
	programs_connect(programs, r->program);
	programs_append(programs, r->program, "on_sample");
	programs->host.attach_to_probes(programs->host.context, PROBE_PROGRAM_LABELS,
					bpf_object_program_fd(r->program, "on_hit"));
	return true;
}

static void explain_if_unreadable(struct registry *r, const struct object *object,
				  struct provider_range range)
{
	SCOPED(buffer_release) struct buffer kinds = { 0 };
	unsigned int listed = 0;

	if (range.first == range.end || load_program(r))
		return;
	for (const struct label_provider *p = r->providers.items + range.first;
	     p < r->providers.items + range.end; p++) {
		if (!p->is_stacks_only && !(listed & 1U << p->kind))
			buffer_printf(&kinds, "%s%s", kinds.size ? " and " : "",
				      provider_kind_name(p->kind));
		listed |= 1U << p->kind;
	}
	if (kinds.size)
		notify(&r->notifier, "the %s in '%s' cannot be read: %s", buffer_text(&kinds),
		       object->identity.path, r->programs->load_error);
}

static struct provider_range providers_of(struct registry *r, struct object *object)
{
	struct provider_range *range = vec_at(&r->by_object, object->id);

	if (range->is_known)
		return *range;
	range->first = r->providers.count;
	if (object->identity.kind == OBJECT_FILE && object_is_readable(object))
		providers_find(&(struct provider_search){ object, r->variables, &r->notifier,
							  &r->providers, r->lacks_chains });
	range->end = r->providers.count;
	range->is_known = true;
	explain_if_unreadable(r, object, *range);
	return *range;
}

bool registry_has_providers(struct registry *r, struct object *object)
{
	struct provider_range range = providers_of(r, object);

	return range.end > range.first;
}

static struct instance instance_of(const struct registry *r, uint32_t provider, uint64_t bias)
{
	struct label_variable label_var = r->providers.items[provider].label_var;

	label_var.address += label_var.address ? bias : 0;
	label_var.guard_address += label_var.guard_address ? bias : 0;
	label_var.id = hash_u64(label_var.address) + provider;
	return (struct instance){ provider, label_var };
}

/* If the executable defines the same variable, it interposes the library's copy. */
static bool is_superseded(const struct registry *r, const struct labelled_process *process,
			  const struct instance *candidate)
{
	const struct label_provider *provider = &r->providers.items[candidate->provider];

	vec_for(instance, &process->instances) {
		const struct label_provider *other = &r->providers.items[instance->provider];

		if (instance->label_var.id == candidate->label_var.id ||
		    (provider->variable && other->variable == provider->variable &&
		     other->in_program))
			return true;
	}
	return false;
}

static void add_instances(struct registry *r, struct labelled_process *process,
			  struct object *object, uint64_t bias, bool in_program)
{
	struct provider_range range = providers_of(r, object);

	for (uint32_t i = range.first; i < range.end; i++) {
		struct instance instance = instance_of(r, i, bias);

		if (r->providers.items[i].in_program != in_program ||
		    is_superseded(r, process, &instance))
			continue;
		if (process->instances.count == MAX_LABEL_VARIABLES) {
			notify(&r->notifier,
			       "a process has more than %d label variables; the rest, starting in '%s', are not read",
			       MAX_LABEL_VARIABLES, object->identity.path);
			return;
		}
		vec_push(&process->instances, instance);
	}
}

static bool read_mm_key_of_thread(uint32_t pid, uint32_t tid, struct mm_key *out)
{
	enum {
		FIRST_FIELD_AFTER_NAME = 3,
		START_CODE = 26,
		START_STACK = 28
	};
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/task/%u/stat", pid, tid);
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(string_vec_release) string_vec fields = { 0 };
	const char *rest = io_read_file(path, &text) ? strrchr(buffer_text(&text), ')') : NULL;
	uint64_t code, stack;

	string_vec_split(&fields, rest ? rest + 1 : "", " ");
	if (fields.count <= START_STACK - FIRST_FIELD_AFTER_NAME ||
	    !parse_uint(fields.items[START_CODE - FIRST_FIELD_AFTER_NAME], &code) ||
	    !parse_uint(fields.items[START_STACK - FIRST_FIELD_AFTER_NAME], &stack))
		return false;
	*out = (struct mm_key){ .start_code = code, .start_stack = stack };
	return stack;
}

/* The stat file of a main thread that has exited lacks these fields, so try other threads too. */
static bool read_mm_key(uint32_t pid, struct mm_key *out)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	if (read_mm_key_of_thread(pid, pid, out))
		return true;
	procfs_threads(pid, &threads);
	vec_for(tid, &threads)
		if (read_mm_key_of_thread(pid, *tid, out))
			return true;
	return false;
}

/*
 * Writes the process's label variables to the BPF map. Variables that are already under that key
 * are kept while there is room, since forked processes share the key and may need them.
 */
static void update_config(struct registry *r, const struct mm_key *key,
			  const struct labelled_process *process)
{
	struct mm_label_config config = { .has_musl = process->has_musl }, old = { 0 };
	int configs = bpf_object__find_map_fd_by_name(r->program, "configs");

	vec_for(instance, &process->instances)
		config.variables[config.count++] = instance->label_var;
	bpf_map_lookup_elem(configs, key, &old);
	for (uint32_t i = 0;
	     i < MIN(old.count, MAX_LABEL_VARIABLES) && config.count < MAX_LABEL_VARIABLES; i++) {
		bool is_new = true;

		vec_for(instance, &process->instances)
			is_new &= instance->label_var.id != old.variables[i].id;
		if (is_new)
			config.variables[config.count++] = old.variables[i];
	}
	bpf_map_update_elem(configs, key, &config, BPF_ANY);
}

static void announce(struct registry *r, uint32_t pid, struct labelled_process *process)
{
	struct mm_key key;

	process->announced_ns = clock_now_ns();
	if (r->program && read_mm_key(pid, &key))
		update_config(r, &key, process);
}

void registry_remind(struct registry *r, uint32_t pid, struct labelled_process *process)
{
	if (clock_now_ns() - process->announced_ns > REMIND_AFTER_NS)
		announce(r, pid, process);
}

void registry_announce_program(struct registry *r, struct object *object)
{
	struct labelled_process any = { 0 };
	size_t kept = 0;

	add_instances(r, &any, object, 0, true);
	vec_for(instance, &any.instances)
		if (!instance->label_var.address || object->file->header.e_type == ET_EXEC)
			any.instances.items[kept++] = *instance;
	any.instances.count = kept;
	if (kept && r->program)
		update_config(r,
			      &(struct mm_key){ .program_inode = object->file->stat.st_ino,
						.program_size = object->file->stat.st_size },
			      &any);
	vec_release(&any.instances);
}

static uint64_t sum_of_ids(const struct labelled_process *process)
{
	uint64_t sum = 0;

	vec_for(instance, &process->instances)
		sum += instance->label_var.id;
	return sum;
}

static bool asks_for_musl(struct object *object)
{
	struct bytes loader = object_is_readable(object)
				      ? elf_file_section_bytes(object->file, ".interp")
				      : bytes_of("");

	return memmem(loader.data, loader.size, "ld-musl", strlen("ld-musl"));
}

static void scan_mappings(struct registry *r, struct labelled_process *process,
			  const struct address_space *space)
{
	process->space_serial = space->serial;
	process->instances.count = 0;
	for (int in_program = 1; in_program >= 0; in_program--)
		vec_for(mapping, &space->mappings)
			add_instances(r, process, mapping->object, mapping->bias, in_program);
	vec_for(mapping, &space->mappings)
		process->has_musl |= process->instances.count && asks_for_musl(mapping->object);
}

struct labelled_process *registry_process(struct registry *r, uint32_t pid,
					  const struct address_space *space)
{
	struct labelled_process *process = map_get_pointer(&r->processes, pid), fresh = { 0 };

	if (process ? process->space_serial == space->serial
		    : r->unlabelled_serial == space->serial)
		return process;

	uint64_t before = process ? sum_of_ids(process) : 0;

	scan_mappings(r, process ?: &fresh, space);
	if (!process && !fresh.instances.count) {
		r->unlabelled_serial = space->serial;
		return NULL;
	}
	if (!process) {
		process = xcopy(&fresh, sizeof(fresh));
		map_put_pointer(&r->processes, pid, process);
	}
	if (sum_of_ids(process) != before)
		announce(r, pid, process);
	return process;
}
