#include "lib/process/machine.h"

#include "lib/base/units.h"
#include "lib/process/embedded_image.h"
#include "lib/process/procfs.h"
#include "lib/process/remapped_text.h"

#include <signal.h>

#define REREAD_INTERVAL_NS (100 * NS_PER_MS)

enum {
	BASE_MAPPING_LIMIT = 8000000,
	COPIES_PER_MAPPING = 64,
	/* for each process; a JIT compiler makes thousands of mappings. */
	MAX_EXAMINED_MAPPINGS = 16,
};

/* Takes ownership of `space`. An earlier process with this pid lasts while it has threads. */
static struct process *process_add(struct machine *machine, uint32_t pid,
				   struct address_space *space)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->pid = pid;
	process->space = space;
	map_put_pointer(&machine->processes, pid, process);
	return process;
}

static struct process *process_get(struct machine *machine, uint32_t pid)
{
	return map_get_pointer(&machine->processes, pid) ?: process_add(machine, pid, space_new());
}

static void thread_free(struct machine *machine, struct thread *thread)
{
	struct process *process = thread->process;

	process->living -= !thread->exited;
	free(thread);
	if (--process->threads)
		return;
	if (map_get_pointer(&machine->processes, process->pid) == process)
		map_remove(&machine->processes, process->pid);
	if (process->space->references == 1)
		machine->mappings -= process->space->mappings.count;
	space_free(process->space);
	vec_release(&process->pending_mappings);
	vec_release(&process->examined);
	free(process);
}

/* Replaces any earlier thread with this id. */
static struct thread *thread_add(struct machine *machine, struct process *process, uint32_t tid,
				 const struct thread *named_after)
{
	struct thread *earlier = map_get_pointer(&machine->threads, tid);
	struct thread *thread = xcalloc(1, sizeof(*thread));

	thread->tid = tid;
	thread->process = process;
	process->threads++;
	process->living++;
	if (named_after)
		memcpy(thread->comm, named_after->comm, sizeof(thread->comm));
	else if (!process->pid)
		snprintf(thread->comm, sizeof(thread->comm), "swapper");
	map_put_pointer(&machine->threads, tid, thread);
	if (earlier)
		thread_free(machine, earlier);
	return thread;
}

struct thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct thread *thread = map_get_pointer(&machine->threads, tid);

	if (thread && thread->process->pid == pid)
		return thread;
	return thread_add(machine, process_get(machine, pid), tid,
			  map_get_pointer(&machine->threads, pid));
}

static void apply_fork(struct machine *machine, const struct record *record)
{
	const struct thread *parent =
		machine_thread(machine, record->task.parent_pid, record->task.parent_tid);
	struct process *process = parent->process;

	if (record->task.is_old)
		process = process_get(machine, record->pid);
	else if (record->pid != process->pid)
		process = process_add(machine, record->pid, space_share(process->space));
	if (!process->threads && !record->task.is_old) {
		process->started_ns = record->time_ns;
		process->complete_ns =
			parent->process->pending_mappings.count ? 0 : parent->process->complete_ns;
	}
	thread_add(machine, process, record->tid, parent);
}

static void apply_comm(struct machine *machine, const struct record *record)
{
	struct thread *thread;

	if (record->comm.exec) {
		thread = thread_add(machine, process_add(machine, record->pid, space_new()),
				    record->tid, NULL);
		thread->in_exec = true;
		thread->process->started_ns = thread->process->complete_ns = record->time_ns;
	} else {
		thread = machine_thread(machine, record->pid, record->tid);
	}
	snprintf(thread->comm, sizeof(thread->comm), "%s", (const char *)record->comm.name.data);
}

static void apply_exit(struct machine *machine, const struct record *record)
{
	uint32_t *slot = &machine->exited[machine->exits++ % MACHINE_REMEMBERED_EXITS];
	struct thread *oldest = map_get_pointer(&machine->threads, *slot);
	struct thread *thread = map_get_pointer(&machine->threads, record->tid);

	if (thread) {
		thread->process->living -= !thread->exited;
		thread->exited = true;
	}
	if (oldest && oldest != thread && oldest->exited) {
		map_remove(&machine->threads, *slot);
		thread_free(machine, oldest);
	}
	*slot = record->tid;
}

static void process_map(struct machine *machine, struct process *process, struct mapping mapping)
{
	if (process->space->references == 1)
		machine->mappings -= process->space->mappings.count;
	space_map(&process->space, mapping);
	if (process->space->references == 1)
		machine->mappings += process->space->mappings.count;
}

static void apply_mmap(struct machine *machine, const struct record *record)
{
	if (!record->mmap.executable || record->mmap.in_kernel)
		return;

	struct process *process = machine_thread(machine, record->pid, record->tid)->process;
	struct mapping mapping =
		mapping_of(&record->mmap, object_store_map(machine->objects, record->pid,
							   record->time_ns, &record->mmap));
	SCOPED(drop_vec) mapping_list covered = { 0 };
	uint64_t end = mapping.end;

	space_overlaps(process->space, mapping.start, end, &covered);
	vec_for(old, &covered) {
		if (!remapped_text_is_kept(machine->objects->origin ? 0 : record->pid, old,
					   mapping.object))
			continue;
		mapping.end = old->start;
		process_map(machine, process, mapping);
		mapping.start = old->end;
	}
	mapping.end = end;
	process_map(machine, process, mapping);
	machine->mmap_records++;
}

struct maps_reader {
	struct record_sink sink;
	struct machine *machine;
	struct address_space *space;
};

static struct error *take_procfs_record(struct record_sink *sink, const struct record *record)
{
	struct maps_reader *reader = CONTAINER_OF(sink, struct maps_reader, sink);
	struct machine *machine = reader->machine;

	if (record->kind == RECORD_MMAP && record->mmap.executable)
		space_map(&reader->space,
			  mapping_of(&record->mmap, object_store_map(machine->objects, record->pid,
								     0, &record->mmap)));
	/* Name a thread that has no comm because its fork record was lost. */
	else if (record->kind == RECORD_COMM &&
		 !*machine_thread(machine, record->pid, record->tid)->comm)
		apply_comm(machine, record);
	return NULL;
}

/* Whether `now`, from /proc, may be the same mapping as `old`. */
static bool is_unchanged(uint32_t pid, const struct mapping *old, const struct mapping *now)
{
	/* A deleted library can no longer be opened, so compare it by path. */
	if (now->object->problem && !strcmp(old->object->identity.path, now->object->identity.path))
		return true;
	return (old->object == now->object && old->bias == now->bias) ||
	       remapped_text_is_kept(pid, old, now->object);
}

/* Merges one mapping from /proc/PID/maps. Returns whether it matches a known file mapping. */
static bool merge_mapping(struct machine *machine, struct process *process, struct mapping now)
{
	SCOPED(drop_vec) mapping_list covered = { 0 };
	bool is_confirmed = false;

	space_overlaps(process->space, now.start, now.end, &covered);
	process_map(machine, process, now);
	vec_for(old, &covered) {
		if (is_unchanged(process->pid, old, &now)) {
			is_confirmed |= old->object->identity.kind == OBJECT_FILE;
		} else {
			vec_push(&process->pending_mappings,
				 (struct mapping){ old->start, old->end, now.bias, now.object });
			old->object = NULL;
		}
		process_map(machine, process, *old);
	}
	return is_confirmed;
}

/*
 * Recovers from lost records by reading /proc/PID/maps. Where that contradicts a known mapping, the
 * change happened at an unknown time, so older samples are attributed to neither mapping.
 */
static void reread_mappings(struct machine *machine, struct process *process)
{
	struct maps_reader reader = { { take_procfs_record }, machine, space_new() };
	SCOPED(drop_vec) mapping_list known = { 0 };
	bool is_same_program = false;

	process->complete_ns = process->reread_ns = clock_now_ns();
	error_free(procfs_describe(process->pid, &reader.sink));
	vec_for(now, &reader.space->mappings)
		is_same_program |= merge_mapping(machine, process, *now);
	/*
	 * Unmap files that have disappeared, unless no file matched. In that case the process has
	 * called execve() since, and the old mappings are right for the samples before it.
	 */
	if (is_same_program)
		space_overlaps(process->space, 0, UINT64_MAX, &known);
	vec_for(old, &known)
		if (old->object->identity.kind == OBJECT_FILE &&
		    !space_find(reader.space, old->start))
			process_map(machine, process,
				    (struct mapping){ .start = old->start, .end = old->end });
	space_free(reader.space);
}

/* Looks for an ELF image at a sampled address. Code is running there, so it is fully loaded. */
static void examine_mapping(struct machine *machine, struct process *process, uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(process->space, runtime_addr);
	struct mapping found;

	if (!mapping ||
	    (mapping->object->identity.kind != OBJECT_ANONYMOUS &&
	     mapping->object->problem != OBJECT_NOT_ELF) ||
	    id_vec_contains(&process->examined, (uint32_t)hash_u64(mapping->start)))
		return;
	vec_push(&process->examined, (uint32_t)hash_u64(mapping->start));
	if (embedded_image_find(machine->objects, process->pid, runtime_addr, &found))
		process_map(machine, process, found);
}

void machine_refresh(struct machine *machine, struct process *process, const struct record *sample)
{
	if (machine->objects->origin || !process->pid)
		return;
	if (process->pending_mappings.count && sample->time_ns >= process->reread_ns) {
		/* Do not override an mmap record that has arrived in the meantime. */
		vec_for(mapping, &process->pending_mappings)
			if (!space_find(process->space, mapping->start))
				process_map(machine, process, *mapping);
		process->pending_mappings.count = 0;
	}
	if (process->complete_ns < machine->gap_until_ns &&
	    sample->time_ns >= process->reread_ns + REREAD_INTERVAL_NS)
		reread_mappings(machine, process);
	if (!sample->sample.in_kernel && process->examined.count < MAX_EXAMINED_MAPPINGS)
		examine_mapping(machine, process, sample->sample.ip);
}

/*
 * An exit record can be lost, and a late sample can bring a dropped thread back. Such a thread is
 * dropped if it does not exist at two checks, by when its records have long been read.
 */
static void drop_vanished_threads(struct machine *machine)
{
	enum {
		SWEEPS_PER_CHECK = 15
	};
	SCOPED(drop_vec) id_vec vanished = { 0 };

	if (machine->sweeps % SWEEPS_PER_CHECK)
		return;
	map_for(slot, &machine->threads) {
		struct thread *thread = slot->pointer;
		bool was_missing = thread->is_missing;

		thread->is_missing = thread->tid && kill((pid_t)thread->tid, 0) && errno == ESRCH;
		if (was_missing && thread->is_missing)
			vec_push(&vanished, thread->tid);
	}
	vec_for(tid, &vanished) {
		struct thread *thread = map_get_pointer(&machine->threads, *tid);

		map_remove(&machine->threads, *tid);
		thread_free(machine, thread);
	}
}

void machine_sweep(struct machine *machine)
{
	for (size_t i = machine->exits - MIN(machine->exits, (size_t)MACHINE_REMEMBERED_EXITS);
	     i < machine->exits_when_swept; i++) {
		uint32_t *slot = &machine->exited[i % MACHINE_REMEMBERED_EXITS];
		struct thread *thread = map_get_pointer(&machine->threads, *slot);

		if (thread && thread->exited) {
			map_remove(&machine->threads, *slot);
			thread_free(machine, thread);
		}
	}
	machine->exits_when_swept = machine->exits;
	drop_vanished_threads(machine);
	map_for(slot, &machine->threads) {
		struct process *process = ((struct thread *)slot->pointer)->process;

		if (process->sweep == machine->sweeps + 1)
			continue;
		process->sweep = machine->sweeps + 1;
		vec_for(mapping, &process->space->mappings)
			mapping->object->is_used = true;
		vec_for(mapping, &process->pending_mappings)
			mapping->object->is_used = true;
	}
	machine->sweeps++;
	cgroups_sweep(&machine->cgroups);
}

struct error *machine_check_size(const struct machine *machine)
{
	if (machine->mappings <= BASE_MAPPING_LIMIT + COPIES_PER_MAPPING * machine->mmap_records)
		return NULL;
	return error_new(
		ERROR_CORRUPT,
		"the recorded processes have more mappings than the limit, %s plus %d for each mmap record; record fewer processes",
		format_count(BASE_MAPPING_LIMIT).text, COPIES_PER_MAPPING);
}

void machine_apply(struct machine *machine, const struct record *record)
{
	switch (record->kind) {
	case RECORD_FORK:
		apply_fork(machine, record);
		break;
	case RECORD_COMM:
		apply_comm(machine, record);
		break;
	case RECORD_EXIT:
		apply_exit(machine, record);
		break;
	case RECORD_MMAP:
		apply_mmap(machine, record);
		break;
	case RECORD_CGROUP:
		cgroups_add(&machine->cgroups, record->named.number, record->named.name.data);
		break;
	case RECORD_GAP:
		machine->gap_until_ns = MAX(machine->gap_until_ns, record->gap_until_ns);
		break;
	default:
		break;
	}
}

void machine_init(struct machine *machine, struct object_store *objects)
{
	*machine = (struct machine){ .objects = objects };
}

void machine_release(struct machine *machine)
{
	map_for(slot, &machine->threads)
		thread_free(machine, slot->pointer);
	map_release(&machine->threads);
	map_release(&machine->processes);
	cgroups_release(&machine->cgroups);
}
