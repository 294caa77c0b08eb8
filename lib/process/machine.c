#include "lib/process/machine.h"

#include "lib/base/units.h"

enum {
	FREE_MAPPINGS = 8000000,
	COPIES_PER_MAPPING = 64,
};

/* Takes over `space`. An earlier process with this id lives on for the threads that it has. */
static struct process *process_add(struct machine *machine, uint32_t pid, struct space *space)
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
	if (!process->threads && !record->task.is_old)
		process->started_ns = record->time_ns;
	thread_add(machine, process, record->tid, parent);
}

static void apply_comm(struct machine *machine, const struct record *record)
{
	struct thread *thread;

	if (record->comm.exec) {
		thread = thread_add(machine, process_add(machine, record->pid, space_new()),
				    record->tid, NULL);
		thread->in_exec = true;
		thread->process->started_ns = record->time_ns;
	} else {
		thread = machine_thread(machine, record->pid, record->tid);
	}
	snprintf(thread->comm, sizeof(thread->comm), "%s", (const char *)record->comm.name.data);
}

static void apply_exit(struct machine *machine, const struct record *record)
{
	uint32_t *place = &machine->exited[machine->exits++ % MACHINE_REMEMBERED_EXITS];
	struct thread *oldest = map_get_pointer(&machine->threads, *place);
	struct thread *thread = map_get_pointer(&machine->threads, record->tid);

	if (thread) {
		thread->process->living -= !thread->exited;
		thread->exited = true;
	}
	if (oldest && oldest != thread && oldest->exited) {
		map_remove(&machine->threads, *place);
		thread_free(machine, oldest);
	}
	*place = record->tid;
}

static void apply_mmap(struct machine *machine, const struct record *record)
{
	if (!record->mmap.executable || record->mmap.in_kernel)
		return;

	struct process *process = machine_thread(machine, record->pid, record->tid)->process;
	struct object *object =
		object_store_map(machine->objects, record->pid, record->time_ns, &record->mmap);

	if (process->space->references == 1)
		machine->mappings -= process->space->mappings.count;
	space_map(&process->space, mapping_of(&record->mmap, object));
	if (process->space->references == 1)
		machine->mappings += process->space->mappings.count;
	machine->mappings_given++;
}

struct error *machine_check_size(const struct machine *machine)
{
	if (machine->mappings <= FREE_MAPPINGS + COPIES_PER_MAPPING * machine->mappings_given)
		return NULL;
	return error_new(
		ERROR_CORRUPT,
		"its processes have more mappings than the limit, %s plus %d for each that it lists; record fewer processes",
		format_count(FREE_MAPPINGS).text, COPIES_PER_MAPPING);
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
	default:
		break;
	}
}

void machine_release(struct machine *machine)
{
	map_for(slot, &machine->threads)
		thread_free(machine, slot->pointer);
	map_release(&machine->threads);
	map_release(&machine->processes);
	cgroups_release(&machine->cgroups);
}
