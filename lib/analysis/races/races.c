#include "lib/analysis/races/races.h"

#include "lib/analysis/races/intended.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/process/procfs.h"
#include "lib/symbol/address_name.h"

/* What a trial takes from the target besides the hold. */
#define TRIAL_COST_NS (NS_PER_MS / 4)

static struct error *keep_context(struct sample_sink *sink, const struct sample *sample)
{
	CONTAINER_OF(sink, struct races, sink)->emitted = sample->context;
	return NULL;
}

/* The C library's string functions read beyond their strings, and the rest of it has its own locks.
 */
static bool is_comparable(const struct mapping *mapping, uint64_t runtime_addr)
{
	struct object_function f;

	if (!object_synchronises(mapping->object))
		return true;
	return object_find_function(mapping->object, runtime_addr - mapping->bias, &f) &&
	       (memmem(f.name.data, f.name.size, "memcpy", 6) ||
		memmem(f.name.data, f.name.size, "memmove", 7) ||
		memmem(f.name.data, f.name.size, "memset", 6));
}

/* A watchpoint's sample is of the instruction after the access, so its leaf is moved back. */
static struct error *describe_access(struct races *r, struct pending_sample *p,
				     const struct mapping *mapping, struct memory_access access,
				     struct race_access *out)
{
	SCOPED(buffer_release) struct buffer registers = { 0 };
	uint64_t after = p->record.sample.ip;

	p->record.sample.ip -= access.length;
	for (struct cursor c = cursor_of(p->record.sample.regs); cursor_more(&c);) {
		uint64_t word = cursor_u64(&c);

		buffer_add_uint(&registers, word == after ? p->record.sample.ip : word,
				sizeof(word));
	}
	p->record.sample.regs = buffer_bytes(&registers);

	struct error *err = resolver_emit(r->resolver, p);

	p->record.sample.regs = (struct bytes){ 0 };
	*out = (struct race_access){ r->emitted, access.is_write,
				     access_is_atomic(r->debuginfo, mapping->object,
						      after - access.length - mapping->bias,
						      &access) };
	return err;
}

static uint64_t place_of(struct races *r, const struct race_access *access)
{
	uint32_t leaf = symbolizer_leaf(&r->symbolizer, access->context.stack);
	const struct location *at = &r->symbolizer.locations.items[leaf];

	return hash_u64(pair_key(at->function, at->line));
}

static const struct mapping *file_holding(const struct address_space *space, uint64_t runtime_addr)
{
	vec_for(mapping, &space->mappings)
		for (size_t i = 0;
		     mapping->object->file && i < mapping->object->file->segments.count; i++) {
			const GElf_Phdr *segment = &mapping->object->file->segments.items[i];

			if (segment->p_type == PT_LOAD &&
			    runtime_addr - mapping->bias - segment->p_vaddr < segment->p_memsz)
				return mapping;
		}
	return NULL;
}

static void add_race(struct races *r, struct race race, const struct address_space *space)
{
	uint64_t key = place_of(r, &race.accesses[0]) + place_of(r, &race.accesses[1]);
	uint64_t known = map_get(&r->by_places, key);
	const struct mapping *data = file_holding(space, race.address);
	SCOPED(buffer_release) struct buffer name = { 0 };

	if (known) {
		if (known != UINT64_MAX)
			r->found.items[known - 1].seen++;
		return;
	}
	if (data)
		address_name_add(&name, data->object, race.address - data->bias);
	if (race.accesses[0].is_atomic || race.accesses[1].is_atomic ||
	    stack_is_intended(&r->symbolizer, race.accesses[0].context.stack, r->suppressions) ||
	    stack_is_intended(&r->symbolizer, race.accesses[1].context.stack, r->suppressions) ||
	    (name.size && (suppressions_match(r->suppressions, buffer_text(&name)) ||
			   text_starts_with(buffer_text(&name), "guard variable"))) ||
	    (data && address_is_atomic(data->object, race.address - data->bias))) {
		map_put(&r->by_places, key, UINT64_MAX);
		r->intended++;
		return;
	}
	race.variable = name.size ? xstrdup(buffer_text(&name)) : NULL;
	vec_push(&r->found, race);
	map_put(&r->by_places, key, r->found.count);
}

static struct error *take_hit(struct races *r, struct conflict *c, struct pending_sample *p)
{
	const struct address_space *space = p->thread->process->space;
	uint64_t ip = p->record.sample.ip;
	bool is_held = p->record.tid == c->tid;

	if (is_held ? !c->has_other : c->has_other || p->record.time_ns >= c->released_ns)
		return NULL;

	const struct mapping *mapping = space_find(space, ip - 1);
	struct memory_access access =
		mapping ? access_before(mapping, ip) : (struct memory_access){ 0 };
	struct race race = { .address = c->address, .seen = 1, .accesses[1] = c->other };

	/* What any thread changes by a locked instruction is an atomic. */
	c->is_done = is_held || access.is_locked;
	if (!access.size || access.is_locked || !is_comparable(mapping, ip - 1) ||
	    (is_held && ip - access.length != c->site_addr))
		return NULL;
	c->has_other = true;
	TRY(describe_access(r, p, mapping, access, is_held ? &race.accesses[0] : &c->other));
	if (is_held && (access.is_write || c->other.is_write))
		add_race(r, race, space);
	return NULL;
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct races *r = CONTAINER_OF(analysis, struct races, analysis);
	uint64_t time_ns = p->record.time_ns;

	p->is_consumed = true;
	if (p->event != r->next.watchpoint) {
		resolver_unwind(r->resolver, p);
		race_sites_note(&r->sites, p);
		return NULL;
	}
	while (r->conflicts.count && r->conflicts.items->ended_ns < time_ns)
		memmove(r->conflicts.items, r->conflicts.items + 1,
			--r->conflicts.count * sizeof(struct conflict));

	struct conflict *c = r->conflicts.items;

	if (!r->conflicts.count || c->is_done || c->pid != p->record.pid ||
	    time_ns < c->stopped_ns || p->record.sample.in_kernel)
		return NULL;
	return take_hit(r, c, p);
}

static void leave_to_owner(struct analysis *analysis UNUSED)
{
}

void races_init(struct races *r, struct tables *tables, struct object_store *objects)
{
	static const struct analysis_ops ops = { .on_sample = on_sample, .free = leave_to_owner };

	r->sink.take = keep_context;
	r->analysis.ops = &ops;
	r->debuginfo = debuginfo_new();
	symbolizer_init(&r->symbolizer, tables, objects);
}

void races_start(struct races *r, struct resolver *resolver, const struct capture *capture,
		 const struct event_list *events)
{
	r->resolver = resolver;
	r->next = (struct trial){ capture, event_list_find(events, EVENT_WATCHPOINT),
				  .stacks = &r->stacks, .guard_fd = r->guard_fd };
	resolver_add_analysis(resolver, &r->analysis);
}

struct error *races_check_untraced(uint32_t pid, uint32_t tid)
{
	uint32_t tracer = procfs_status_number(pid, tid, "TracerPid");

	if (!tracer || (procfs_process_of(tracer) ?: (uint32_t)getpid()) == (uint32_t)getpid())
		return NULL;
	return error_new(
		ERROR_FAILED,
		"process %u is already being traced by process %u; detach that debugger or tracer first",
		pid, tracer);
}

struct error *races_try(struct races *r, int *pause_ms)
{
	struct trial trial = r->next;
	uint64_t now_ns = clock_now_ns();

	*pause_ms = 1 + (int)(MIN(r->next_trial_ns - MIN(now_ns, r->next_trial_ns), NS_PER_S) /
			      NS_PER_MS);
	if (now_ns < r->next_trial_ns)
		return NULL;
	trial.function = race_sites_choose(&r->sites, now_ns, trial.sites);
	if (!trial.function) {
		*pause_ms = 20;
		return NULL;
	}
	trial_run(&trial);
	if (!trial.signal) {
		*pause_ms = 1;
		r->next_trial_ns = now_ns + NS_PER_MS / 2;
		return NULL;
	}
	trial.function->turns++;
	trial.function->misses = trial.site ? 0 : trial.function->misses + 1;
	if (trial.errnum == EPERM)
		TRY(races_check_untraced(trial.function->pid, trial.function->tid));
	r->denials = trial.errnum == EPERM ? r->denials + 1 : 0;
	if (r->denials > 200 && !r->holds)
		return error_new(
			ERROR_FAILED,
			"ptrace may not hold the threads of process %u, as under kernel.yama.ptrace_scope or for another user's process; start it with 'prof races -- COMMAND', or use sudo",
			trial.function->pid);
	for (size_t i = 0; i < SITES_IN_TRIAL && trial.sites[i]; i++)
		trial.sites[i]->tries += !trial.site || trial.site == trial.sites[i];
	if (trial.site && trial.address) {
		r->holds++;
		r->sites.held += !trial.site->was_held;
		trial.site->was_held = true;
	}
	if (trial.site && trial.has_conflict)
		vec_push(&r->conflicts,
			 (struct conflict){ trial.function->pid, trial.function->tid, trial.address,
					    trial.site->elf_addr + trial.function->bias,
					    trial.stopped_ns, trial.released_ns,
					    .ended_ns = trial.ended_ns });

	/* A held thread may have a lock that all others need, so the whole hold counts against the
	 * budget. */
	uint64_t cost_ns = TRIAL_COST_NS + trial.ended_ns - (trial.stopped_ns ?: trial.ended_ns);

	r->next_trial_ns = now_ns + (uint64_t)((double)cost_ns * 100 /
					       (SHARE_FOR_TRIALS * r->max_overhead_percent));
	return NULL;
}

void races_release(struct races *r)
{
	vec_for(race, &r->found)
		free(race->variable);
	vec_release(&r->found);
	vec_release(&r->conflicts);
	map_release(&r->by_places);
	map_release(&r->stacks);
	debuginfo_free(r->debuginfo);
	race_sites_release(&r->sites);
	if (r->symbolizer.tables)
		symbolizer_release(&r->symbolizer);
}
