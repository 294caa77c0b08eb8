#include "lib/label/registry.h"

#include "lib/base/units.h"
#include "lib/bpf/image.h"
#include "lib/bpf/mm_key.h"
#include "lib/bpf/variable.h"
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
	vec_release(&r->free_ranges);
}

/* Loads the label program if that has not been done. False if it cannot be. */
static bool load_program(struct registry *r)
{
	r->program = programs_load_late(r->programs, BPF_IMAGE(labels), ATTACHMENT_LABELS);
	return r->program;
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
		       object->identity.path, programs_late_error(r->programs, ATTACHMENT_LABELS));
}

/* Moves the newest providers into the place of as many that belonged to a released object. */
static void reuse_free_providers(struct registry *r, struct provider_range *range)
{
	uint32_t count = range->end - range->first;

	vec_for(unused, &r->free_ranges) {
		if (unused->end - unused->first != count)
			continue;
		memcpy(r->providers.items + unused->first, r->providers.items + range->first,
		       count * sizeof(*r->providers.items));
		r->providers.count -= count;
		*range = (struct provider_range){ range->serial, unused->first, unused->end };
		*unused = r->free_ranges.items[--r->free_ranges.count];
		return;
	}
}

void registry_forget_object(struct registry *r, const struct object *object)
{
	struct provider_range *range = vec_at(&r->by_object, object->id);

	if (range->end > range->first)
		vec_push(&r->free_ranges, *range);
	*range = (struct provider_range){ 0 };
}

static struct provider_range providers_of(struct registry *r, struct object *object)
{
	struct provider_range *range = vec_at(&r->by_object, object->id);

	if (range->serial == object->serial)
		return *range;
	range->first = r->providers.count;
	if (object->identity.kind == OBJECT_FILE && object_is_readable(object))
		providers_find(&(struct provider_search){ object, r->variables, &r->notifier,
							  &r->providers, r->lacks_chains });
	range->end = r->providers.count;
	range->serial = object->serial;
	reuse_free_providers(r, range);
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

	variable_relocate(&label_var.at, bias);
	label_var.id = hash_u64(label_var.at.address) + provider;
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
	if (r->program && mm_key_of_process(pid, &key))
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
		if (!instance->label_var.at.address || object->file->header.e_type == ET_EXEC)
			any.instances.items[kept++] = *instance;
	any.instances.count = kept;
	if (kept && r->program) {
		struct mm_key key = mm_key_of_program(object->file);

		update_config(r, &key, &any);
	}
	vec_release(&any.instances);
}

static uint64_t sum_of_ids(const struct labelled_process *process)
{
	uint64_t sum = 0;

	vec_for(instance, &process->instances)
		sum += instance->label_var.id;
	return sum;
}

static void scan_mappings(struct registry *r, struct labelled_process *process,
			  const struct address_space *space)
{
	process->space_serial = space->serial;
	process->instances.count = 0;
	for (int in_program = 1; in_program >= 0; in_program--)
		vec_for(mapping, &space->mappings)
			add_instances(r, process, mapping->object, mapping->bias, in_program);
	process->has_musl = process->instances.count && space_has_musl(space);
}

struct labelled_process *registry_process(struct registry *r, uint32_t pid,
					  const struct address_space *space)
{
	struct labelled_process *process = map_get_pointer(&r->processes, pid), fresh = { 0 };

	if (process ? process->space_serial == space->serial : space_fact(space, FACT_NO_LABELS))
		return process;

	uint64_t before = process ? sum_of_ids(process) : 0;

	scan_mappings(r, process ?: &fresh, space);
	if (!process && !fresh.instances.count) {
		space_set_fact(space, FACT_NO_LABELS, 1);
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
