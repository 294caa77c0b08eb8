#include "lib/runtime/vm/tracker.h"

#include "lib/process/procfs.h"
#include "lib/runtime/jit/engines.h"
#include "lib/runtime/vm/thread_names.h"

#include <errno.h>

enum {
	MAX_CACHED_BYTES = 128 << 20 /* for all processes; beyond it, their caches start afresh */
};

struct vm_file {
	uint32_t serial; /* of the object that was inspected */
	bool has_engine;
	void *build;
	const char *problem;
};

struct vm_process {
	struct vm vm;
	const char *problem;
	bool writes_map; /* so its generated code keeps the names that the map gives it */
	struct thread_names names;
};

struct vm_tracker {
	const struct vm_engine *engine;
	struct runtime_context context;
	VEC(struct vm_file) files; /* by object id */
	struct map processes;
	struct interner problems;
	struct vm_function unread;

	struct vm_process *current; /* of the sample that has just been unwound */
	size_t allocated, current_allocated;
};

void *vm_tracker_new(const struct runtime_context *context, const struct vm_engine *engine)
{
	struct vm_tracker *t = xmalloc(sizeof(*t));

	*t = (struct vm_tracker){ .engine = engine,
				  .context = *context,
				  .unread = { .name = "", .file = engine->unread_name } };
	return t;
}

static void detach(struct vm_tracker *t, struct vm_process *p)
{
	if (p->vm.state)
		t->engine->detach(&p->vm);
	p->vm.state = NULL;
	vm_free_all(&p->vm);
}

static void process_free(struct vm_tracker *t, struct vm_process *p)
{
	detach(t, p);
	thread_names_release(&p->names);
	free(p);
}

void vm_tracker_free(void *state)
{
	struct vm_tracker *t = state;

	map_for(slot, &t->processes)
		process_free(t, slot->pointer);
	map_release(&t->processes);
	vec_for(file, &t->files)
		free(file->build);
	vec_release(&t->files);
	interner_release(&t->problems);
	free(t);
}

static void set_problem(struct vm_tracker *t, struct vm_process *p, const char *problem)
{
	uint32_t id = interner_add(&t->problems, bytes_of(problem));

	p->problem = interner_get(&t->problems, id).data;
	map_put_pointer(t->context.vm_status, p->vm.pid, (void *)p->problem);
}

static void set_file_problem(struct vm_tracker *t, struct vm_process *p, const char *problem)
{
	SCOPED(drop_memory)
	char *text =
		xasprintf("prof cannot read '%s', as %s", p->vm.object->identity.path, problem);

	set_problem(t, p, text);
}

/* Why no process can be read in this run, or NULL. */
static const char *run_problem(const struct vm_tracker *t)
{
	if (t->context.objects->origin)
		return "perf does not record what 'prof record' reads from the process";
	if (t->context.no_managed_frames)
		return "--no-managed-frames is given";
	return t->context.defers_unwinding ? "--unwind later does not read the process" : NULL;
}

static const struct vm_file *inspect(struct vm_tracker *t, struct object *object)
{
	struct vm_file *file = vec_at(&t->files, object->id);

	if (file->serial == object->serial)
		return file;
	file->serial = object->serial;
	if (object->identity.kind != OBJECT_FILE || !object_is_readable(object))
		return file;
	file->has_engine = t->engine->inspect(object, &file->build, &file->problem);
	object->holders += file->has_engine; /* for the rest of the run */
	return file;
}

static void retire(struct vm_tracker *t, uint32_t pid)
{
	struct vm_process *p = map_get_pointer(&t->processes, pid);

	if (!p)
		return;
	t->current = NULL;
	map_remove(&t->processes, pid);
	process_free(t, p);
}

static void add_process(struct vm_tracker *t, uint32_t pid, struct object *object, uint64_t bias)
{
	const struct vm_file *file = inspect(t, object);

	if (!file->has_engine || map_get(&t->processes, pid))
		return;

	struct vm_process *p = xcalloc(1, sizeof(*p));

	p->vm = (struct vm){ .pid = pid,
			     .object = object,
			     .bias = bias,
			     .build = file->build,
			     .discovery_until_ns = clock_now_ns() + NS_PER_S };
	map_put_pointer(&t->processes, pid, p);
	map_put_pointer(t->context.vm_status, pid, "");
	if (file->problem)
		set_file_problem(t, p, file->problem);
}

/* Returns the process if its frames can be read. */
static struct vm_process *attach(struct vm_tracker *t, uint32_t pid, uint64_t time_ns)
{
	struct vm_process *p = map_get_pointer(&t->processes, pid);

	if (!p || p->problem)
		return NULL;
	p->vm.sample_ns = time_ns;
	if (p->vm.state)
		return p;

	const char *problem = t->engine->attach(&p->vm);

	if (p->vm.error == EPERM)
		set_problem(
			t, p,
			"prof may not read the process's memory (run it as root, or as the process's user with kernel.yama.ptrace_scope=0)");
	else if (p->vm.error)
		set_problem(t, p, "the process exited before prof could read it");
	else if (problem)
		set_file_problem(t, p, problem);
	if (p->problem || !p->vm.state) {
		detach(t, p);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(t->engine->map_flags) && t->engine->map_flags[i]; i++)
		p->writes_map |= !procfs_lacks_setting(pid, t->engine->map_flags[i]);
	return p;
}

void vm_tracker_expect_process(void *state, uint32_t pid, const struct address_space *space)
{
	struct vm_tracker *t = state;

	if (run_problem(t))
		return;
	vec_for(mapping, &space->mappings)
		add_process(t, pid, mapping->object, mapping->bias);
	attach(t, pid, 0);
}

void vm_tracker_on_record(void *state, struct machine *machine, const struct record *record)
{
	struct vm_tracker *t = state;
	const struct process *process = map_get_pointer(&machine->processes, record->pid);

	if (!process)
		return;
	if (record->kind == RECORD_MMAP && record->mmap.executable) {
		const struct mapping *mapping = space_find(process->space, record->mmap.start);

		if (mapping && run_problem(t) && jit_engine_of(mapping->object->identity.path))
			map_put_pointer(t->context.vm_status, record->pid, (void *)run_problem(t));
		else if (mapping && !run_problem(t))
			add_process(t, record->pid, mapping->object, mapping->bias);
	} else if (record->kind == RECORD_FORK && !record->task.is_old &&
		   record->pid != record->task.parent_pid) {
		const struct vm_process *parent =
			map_get_pointer(&t->processes, record->task.parent_pid);

		retire(t, record->pid);
		if (parent)
			add_process(t, record->pid, parent->vm.object, parent->vm.bias);
	} else if ((record->kind == RECORD_COMM && record->comm.exec) ||
		   (record->kind == RECORD_EXIT && !process->living)) {
		retire(t, record->pid);
	}
}

static void limit_memory(struct vm_tracker *t)
{
	if (t->allocated < MAX_CACHED_BYTES)
		return;
	/* Part of the sum may belong to processes that have exited. */
	t->allocated = 0;
	map_for(slot, &t->processes)
		t->allocated += ((struct vm_process *)slot->pointer)->vm.allocated;
	if (t->allocated < MAX_CACHED_BYTES / 2)
		return;
	map_for(slot, &t->processes)
		detach(t, slot->pointer);
	t->allocated = 0;
}

static void begin_process(struct vm_tracker *t, uint32_t pid, uint64_t time_ns)
{
	limit_memory(t);
	t->current = attach(t, pid, time_ns);
	t->current_allocated = t->current ? t->current->vm.allocated : 0;
	vm_tracker_begin_walk(t);
}

void vm_tracker_begin_sample(void *state, const struct user_state *user)
{
	begin_process(state, user->live_pid, user->time_ns);
}

struct vm *vm_tracker_current(void *state)
{
	struct vm_tracker *t = state;

	return t->current ? &t->current->vm : NULL;
}

void vm_tracker_begin_walk(void *state)
{
	struct vm *vm = vm_tracker_current(state);

	if (vm)
		vm->frames.count = 0;
}

enum step_result vm_tracker_step_anonymous(void *state, struct walk *walk)
{
	struct vm_tracker *t = state;

	return t->current ? t->engine->step(&t->current->vm, walk) : STEP_DECLINED;
}

static uint32_t intern_frame(struct vm_tracker *t, struct vm_frame frame)
{
	struct tables *tables = &t->context.profile->tables;
	struct vm_function *f = frame.function ?: &t->unread;
	uint32_t offset =
		(frame.line & ~FRAME_IS_INLINED) | (frame.is_inlined ? FRAME_IS_INLINED : 0);

	if (!f->id || f->generation != tables->generation) {
		struct module module = { .path = tables_add_text(tables, f->file ?: "[jit]"),
					 .kind = f->file ? t->engine->kind : MODULE_ANONYMOUS,
					 .is_interpreter = !f->file };
		struct function function = { .start = f->first_line,
					     .module = table_add(&tables->modules, &module),
					     .name = tables_add_text(tables, f->name) };

		f->id = table_add(&tables->functions, &function);
		f->generation = tables->generation;
		f->frame = 0;
	}
	if (!f->frame || tables_frame(tables, f->frame)->offset != offset)
		f->frame = table_add(&tables->frames, &(struct frame){ f->id, offset });
	return f->frame;
}

static bool is_anonymous(const struct unwound_frame *frame)
{
	return frame->mapping && frame->mapping->object->identity.kind == OBJECT_ANONYMOUS;
}

void vm_tracker_add_frames(void *state, struct runtime_sample *sample)
{
	struct vm_tracker *t = state;
	uint8_t *stack_end = &sample->context->stack_end;

	if (!t->current && sample->depth && is_anonymous(&sample->frames[0])) {
		begin_process(t, sample->record->pid, sample->record->time_ns);
		if (t->current)
			t->engine->add_leaf(&t->current->vm, sample->frames[0].mapping,
					    sample->frames[0].runtime_addr);
	}

	struct vm_process *p = MOVE(t->current);

	if (!p)
		return;
	t->allocated += p->vm.allocated - t->current_allocated;
	for (size_t i = p->vm.frames.count; i--;) {
		const struct vm_sample_frame *f = &p->vm.frames.items[i];
		bool is_native = f->frame.function && !f->frame.function->file;

		if (f->depth >= sample->depth || (is_native && p->writes_map))
			continue;
		if (!f->frame.function && *stack_end == STACK_COMPLETE)
			*stack_end = STACK_MANAGED_UNREAD;
		vec_push(sample->inserted,
			 (struct inserted_frame){ sample->depth - f->depth - is_native,
						  intern_frame(t, f->frame), is_native });
	}
}

const char *vm_tracker_name_thread(void *state, const struct thread *thread, uint64_t time_ns)
{
	struct vm_tracker *t = state;

	if (!t->engine->name_thread || strlen(thread->comm) < sizeof(thread->comm) - 1)
		return NULL;

	struct vm_process *p = attach(t, thread->process->pid, time_ns);

	return p ? thread_names_get(&p->names, t->engine, &p->vm, thread) : NULL;
}

uint64_t vm_tracker_wanted_delay_ns(void *state)
{
	struct vm_tracker *t = state;
	uint64_t delay_ns = UINT64_MAX, now_ns = clock_now_ns();

	map_for(slot, &t->processes) {
		const struct vm_process *p = slot->pointer;

		if (!p->problem)
			delay_ns = MIN(delay_ns, vm_wanted_delay_ns(&p->vm, now_ns));
	}
	return delay_ns;
}
