#include "lib/runtime/jit/tracker.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/process/procfs.h"
#include "lib/runtime/jit/cfi.h"
#include "lib/runtime/jit/engines.h"
#include "lib/runtime/jit/file.h"
#include "lib/runtime/jit/unwind.h"

#define RETRY_NS (100 * NS_PER_MS)
#define START_UP_NS (100 * NS_PER_MS) /* by then a runtime has written its first names */

enum {
	SAMPLES_WORTH_ADVICE = 50,
	MAX_REMEMBERED_SPACES = 4096,
	SMALLEST_PRUNING = 4096,
	NODE_LINE_BIAS = 0x40, /* the size of the ELF header that perf once put before the code */
};

struct jit_tracker {
	struct profile *profile;
	const struct object_store *objects;
	const struct map *vm_status;
	bool keeps_all; /* stacks are unwound later, so any name may be needed */
	bool keeps_late_names;
	uint32_t file_number; /* see struct late_names */
	struct map processes;
	struct jit_rules rules;
	struct jit_process *current; /* of the stack that is being unwound or interned */
	uint64_t time_ns;	     /* of the latest record */
	struct map keeps_fp;	     /* by an address space's serial: keeps frame pointers + 1 */
	struct map lacks_fp_flag;    /* the pids of JVMs without -XX:+PreserveFramePointer */
};

struct jit_process {
	struct jit_tracker *tracker;
	size_t references;
	uint64_t since_ns;
	struct jit_file file;
	struct jit_cfi cfi;
	bool is_read;	   /* the file has been read for the current sample */
	uint64_t retry_ns; /* when to look again for a file that was not there */

	/* A forked child inherits the first `inherited` symbols of its parent's table. */
	struct jit_process *parent;
	size_t inherited;

	struct map nameless; /* the addresses that wait for a late name */
	bool is_listed;	     /* the process has a table in the late names */
	bool has_new_addresses;
	size_t symbols_seen;
	size_t symbols_when_pruned;

	enum jit_engine engine;
	uint64_t running_since_ns; /* when it was first seen to run a script */
	unsigned int samples;	   /* in the engine; counted up to SAMPLES_WORTH_ADVICE */
	bool lacks_fp_flag, has_advised;
};

static struct late_names *late_of(const struct jit_process *p)
{
	return &p->tracker->profile->late;
}

static void process_free(struct jit_process *p)
{
	while (p && !--p->references) {
		struct jit_process *parent = p->parent;

		jit_cfi_release(&p->cfi);
		jit_file_release(&p->file);
		map_release(&p->nameless);
		free(p);
		p = parent;
	}
}

static struct jit_process *process_get(struct jit_tracker *t, uint32_t pid, uint64_t started_ns)
{
	struct jit_process *p = map_get_pointer(&t->processes, pid);

	if (p)
		return p;
	p = xmalloc(sizeof(*p));
	*p = (struct jit_process){ .tracker = t, .references = 1, .since_ns = started_ns };
	jit_file_init(&p->file, t->objects, pid, started_ns);
	map_put_pointer(&t->processes, pid, p);
	return p;
}

static void send_late(struct jit_process *p, struct jit_symbol *symbol)
{
	if (!symbol->marked)
		jit_table_copy(late_names_table(late_of(p), p->file.pid, p->since_ns),
			       &p->file.table, symbol);
	symbol->marked = true;
}

static void collect_names(struct jit_process *p)
{
	struct jit_table *table = &p->file.table;

	if (!p->is_listed)
		return;
	jit_file_read(&p->file, p->tracker->time_ns);
	if (p->tracker->keeps_all) {
		for (size_t i = p->symbols_seen; i < table->symbols.count; i++)
			send_late(p, &table->symbols.items[i]);
	} else if (p->has_new_addresses || p->symbols_seen < table->symbols.count) {
		map_for(slot, &p->nameless) {
			struct jit_search search = jit_search_of(table, slot->key);

			for (struct jit_symbol *symbol; (symbol = jit_search_next(&search));)
				send_late(p, symbol);
		}
	}
	p->symbols_seen = table->symbols.count;
	p->has_new_addresses = false;
}

/* Why the engine's own runtime does not read the process, or NULL if it does. */
static const char *unread_cause(const struct jit_process *p)
{
	const char *status = map_get_pointer(p->tracker->vm_status, p->file.pid);

	return !status ? "prof could not read the runtime's file" : *status ? status : NULL;
}

/* One line, with the cause and every flag that the process lacks. */
static void advise(struct jit_process *p)
{
	const struct object_store *objects = p->tracker->objects;

	if (p->samples < SAMPLES_WORTH_ADVICE || p->has_advised || !unread_cause(p))
		return;
	p->has_advised = true;

	bool lacks_names = !jit_file_read(&p->file, p->tracker->time_ns) && !p->file.has_warned &&
			   !p->inherited && !(objects->origin && objects->origin->other_host);

	if (lacks_names)
		notify(&objects->notifier, "%s have no names: %s; %s%s",
		       jit_engine_functions(p->engine), unread_cause(p),
		       jit_engine_advice(p->engine),
		       p->lacks_fp_flag ? "; for whole stacks, add -XX:+PreserveFramePointer" : "");
	else if (p->lacks_fp_flag)
		notify(&objects->notifier,
		       "stacks stop at compiled Java methods, or skip them: %s; start java with -XX:+PreserveFramePointer",
		       unread_cause(p));
}

static void finish(struct jit_process *p)
{
	collect_names(p);
	advise(p);
}

static void retire(struct jit_tracker *t, uint32_t pid)
{
	struct jit_process *p = map_get_pointer(&t->processes, pid);

	if (!p)
		return;
	finish(p);
	jit_file_check_end(&p->file);
	map_remove(&t->processes, pid);
	process_free(p);
}

/* Nothing that was sent to the last file is in the new one. */
static void begin_file(struct jit_process *p)
{
	vec_for(symbol, &p->file.table.symbols)
		symbol->marked = false;
	map_release(&p->nameless);
	p->is_listed = false;
	p->symbols_seen = 0;
}

/* A child refers to its parent's symbols by position, so those stay while it lives. */
static void prune(struct jit_process *p)
{
	struct jit_table *table = &p->file.table;

	if (p->references > 1 ||
	    table->symbols.count < MAX(2 * p->symbols_when_pruned, (size_t)SMALLEST_PRUNING))
		return;
	jit_table_prune(table, p->tracker->time_ns - MIN(p->tracker->time_ns, NS_PER_S));
	jit_cfi_release(&p->cfi);
	p->symbols_when_pruned = table->symbols.count;
	p->symbols_seen = 0;
}

static void flush(void *state, bool is_last)
{
	struct jit_tracker *t = state;

	if (!t->keeps_late_names)
		return;
	map_for(slot, &t->processes) {
		if (t->file_number != t->profile->late.file_number)
			begin_file(slot->pointer);
		(is_last ? finish : collect_names)(slot->pointer);
		prune(slot->pointer);
	}
	t->file_number = t->profile->late.file_number;
}

static void *create(const struct runtime_context *context)
{
	struct jit_tracker *t = xmalloc(sizeof(*t));

	*t = (struct jit_tracker){ .profile = context->profile,
				   .objects = context->objects,
				   .vm_status = context->vm_status,
				   .keeps_all = context->defers_unwinding,
				   .keeps_late_names = context->keeps_late_names };
	return t;
}

static void jit_tracker_free(void *state)
{
	struct jit_tracker *t = state;

	map_for(slot, &t->processes)
		process_free(slot->pointer);
	map_release(&t->processes);
	jit_rules_release(&t->rules);
	map_release(&t->keeps_fp);
	map_release(&t->lacks_fp_flag);
	free(t);
}

static void before_unwind(void *state, const struct address_space *space, uint32_t pid,
			  struct user_state *user)
{
	struct jit_tracker *t = state;
	uint64_t known = map_get(&t->keeps_fp, space->serial);

	if (!known) {
		if (t->keeps_fp.count > MAX_REMEMBERED_SPACES)
			map_release(&t->keeps_fp);
		known = jit_engine_keeps_frame_pointers(space) + 1;
		map_put(&t->keeps_fp, space->serial, known);
	}
	t->current = map_get_pointer(&t->processes, pid);
	if (t->current) {
		t->current->is_read = false;
		t->time_ns = user->time_ns;
	}
	user->runtime_keeps_fp = known - 1;
	user->runtime_lacks_flag |= map_get(&t->lacks_fp_flag, pid);
}

/* The result is kept until another process with that pid maps an engine. */
static void check_frame_pointer_flag(struct jit_tracker *t, const struct record *mmap)
{
	enum jit_engine engine = jit_engine_of(mmap->mmap.path.data);

	if (!engine || t->objects->origin)
		return;
	if (jit_engine_lacks_frame_pointer_flag(engine, mmap->pid))
		map_put(&t->lacks_fp_flag, mmap->pid, true);
	else
		map_remove(&t->lacks_fp_flag, mmap->pid);
}

static void apply_fork(struct jit_tracker *t, const struct record *record)
{
	struct jit_process *parent = map_get_pointer(&t->processes, record->task.parent_pid);

	retire(t, record->pid);
	if (!parent)
		return;

	struct jit_process *child = process_get(t, record->pid, record->time_ns);

	child->engine = parent->engine;
	if (parent->file.is_located)
		jit_file_read(&parent->file, t->time_ns);
	child->inherited = parent->file.table.symbols.count;
	if (child->inherited) {
		child->parent = parent;
		parent->references++;
	}
}

static bool is_dump(const char *path)
{
	return text_starts_with(path_base(path), "jit-") && text_ends_with(path, ".dump");
}

static void apply_mmap(struct jit_tracker *t, const struct process *process,
		       const struct record *record)
{
	const struct mapping *mapping = space_find(process->space, record->mmap.start);
	const struct object_identity *identity = mapping ? &mapping->object->identity : NULL;
	enum jit_engine engine = identity ? jit_engine_of(identity->path) : ENGINE_NONE;

	if (engine) {
		process_get(t, record->pid, process->started_ns)->engine = engine;
	} else if (identity && is_dump(identity->path)) {
		struct jit_process *p = process_get(t, record->pid, process->started_ns);

		jit_file_use_dump(&p->file, identity->path);
		p->file.dump.line_bias = p->engine == ENGINE_NODE ? NODE_LINE_BIAS : 0;
	} else if (identity && identity->kind == OBJECT_ANONYMOUS &&
		   !text_starts_with(identity->path, "[v") &&
		   strcmp(identity->path, "[uprobes]") != 0) {
		jit_file_locate(&process_get(t, record->pid, process->started_ns)->file);
	}
}

static void on_record(void *state, struct machine *machine, const struct record *record)
{
	struct jit_tracker *t = state;
	const struct process *process = map_get_pointer(&machine->processes, record->pid);

	t->time_ns = MAX(t->time_ns, record->time_ns);
	if (record->kind == RECORD_MMAP)
		check_frame_pointer_flag(t, record);
	if (!process)
		return;
	if (record->kind == RECORD_MMAP && record->mmap.executable)
		apply_mmap(t, process, record);
	else if (record->kind == RECORD_FORK && !record->task.is_old &&
		 record->pid != record->task.parent_pid)
		apply_fork(t, record);
	else if ((record->kind == RECORD_COMM && record->comm.exec) ||
		 (record->kind == RECORD_EXIT && !process->living))
		retire(t, record->pid);
}

static void add_inherited_names(const struct jit_process *p, struct jit_table *out)
{
	for (; p->parent; p = p->parent) {
		const struct jit_table *table = &p->parent->file.table;

		for (const struct jit_symbol *s = table->symbols.items;
		     s < table->symbols.items + p->inherited; s++)
			jit_table_copy(out, table, s);
	}
}

static void expect_late_names(struct jit_process *p)
{
	if (!p->is_listed) {
		/*
		 * Even an empty table is needed: it hides the names of an earlier program with this
		 * pid.
		 */
		struct jit_table *table = late_names_table(late_of(p), p->file.pid, p->since_ns);

		if (p->tracker->keeps_all)
			add_inherited_names(p, table);
	}
	p->is_listed = late_of(p)->expected = true;
}

/* False if the process has shown no sign of a JIT compiler. */
static bool begin_stack(void *state, const struct record *sample)
{
	struct jit_tracker *t = state;
	struct jit_process *p = t->current = map_get_pointer(&t->processes, sample->pid);

	t->time_ns = sample->time_ns;
	if (!p)
		return false;
	p->is_read = false;
	if (t->keeps_all && (p->file.is_located || p->parent))
		expect_late_names(p);
	return true;
}

static uint32_t inherited_frame(const struct jit_process *p, uint64_t addr)
{
	for (; p->parent; p = p->parent) {
		const struct jit_table *table = &p->parent->file.table;
		const struct jit_symbol *symbol = jit_table_find(table, addr, p->since_ns);

		if (symbol && (size_t)(symbol - table->symbols.items) < p->inherited)
			return jit_frame(&p->tracker->profile->tables, table, symbol, addr);
	}
	return 0;
}

static void read_once(struct jit_tracker *t, struct jit_process *p)
{
	if (!p->is_read && t->time_ns >= p->retry_ns && !jit_file_read(&p->file, t->time_ns))
		p->retry_ns = t->time_ns + RETRY_NS;
	p->is_read = true;
}

static void begin_sample(void *state, const struct user_state *user)
{
	jit_rules_begin_sample(&((struct jit_tracker *)state)->rules, user);
}

static enum step_result step_anonymous(void *state, struct walk *walk)
{
	struct jit_tracker *t = state;
	struct jit_process *p = t->current;

	if (p && p->file.dump_path) {
		read_once(t, p);

		const struct jit_symbol *symbol =
			jit_table_find(&p->file.table, walk_address(walk), t->time_ns);

		if (symbol && jit_cfi_step(&p->cfi, &p->file.table, symbol, walk))
			return STEP_MOVED;
	}
	return jit_rules_step(&t->rules, walk);
}

static const struct unwind_extension extension = { .begin_sample = begin_sample,
						   .step_anonymous = step_anonymous };

static uint32_t name_frame(void *state, uint64_t runtime_addr)
{
	struct jit_tracker *t = state;
	struct jit_process *p = t->current;

	read_once(t, p);

	/*
	 * A jitdump is buffered and the JVM's map is a snapshot, so a name that is there now may be
	 * that of code which has since been replaced.
	 */
	bool lags = p->file.dump_path || p->engine == ENGINE_JVM;
	const struct jit_symbol *symbol = jit_table_find(&p->file.table, runtime_addr, t->time_ns);
	uint32_t frame = symbol ? 0 : inherited_frame(p, runtime_addr);

	if (symbol && !(lags && p->tracker->keeps_late_names))
		frame = jit_frame(&t->profile->tables, &p->file.table, symbol, runtime_addr);
	if (!frame && p->tracker->keeps_late_names && !map_get(&p->nameless, runtime_addr)) {
		expect_late_names(p);
		map_put(&p->nameless, runtime_addr, 1);
		p->has_new_addresses = true;
	}
	return frame;
}

/* Whether the stack shows the engine running: a program may load one and never use it. */
static bool is_in_engine(const struct jit_process *p, uint32_t stack)
{
	const struct tables *tables = &p->tracker->profile->tables;
	for (; stack; stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;

		if (tables_frame_module(tables, frame)->kind == MODULE_ANONYMOUS)
			return true;
	}
	return false;
}

/* Warns once a process has run for a while without a flag that its engine needs. */
static void warn_of_missing_flags(struct jit_process *p, uint32_t stack)
{
	if (!p->engine || p->samples == SAMPLES_WORTH_ADVICE || !unread_cause(p) ||
	    !is_in_engine(p, stack))
		return;
	p->running_since_ns = p->running_since_ns ?: p->tracker->time_ns;
	if (p->tracker->time_ns - p->running_since_ns < START_UP_NS ||
	    ++p->samples < SAMPLES_WORTH_ADVICE)
		return;
	p->lacks_fp_flag = map_get(&p->tracker->lacks_fp_flag, p->file.pid);
	/* The JVM may write its map as it exits. */
	if (p->engine != ENGINE_JVM || !p->tracker->keeps_late_names)
		advise(p);
}

static void end_stack(void *state, uint32_t stack)
{
	warn_of_missing_flags(((struct jit_tracker *)state)->current, stack);
}

const struct runtime_ops jit_runtime = {
	.create = create,
	.free = jit_tracker_free,
	.unwind = &extension,
	.on_record = on_record,
	.before_unwind = before_unwind,
	.begin_stack = begin_stack,
	.name_frame = name_frame,
	.end_stack = end_stack,
	.flush = flush,
};
