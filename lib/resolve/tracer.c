#include "lib/resolve/tracer.h"

#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/object/abi.h"
#include "lib/runtime/jit/engines.h"

enum {
	MAX_REMEMBERED = 4096 /* spaces */
};

/* A call chain's addresses, by whose they are. */
struct chain {
	struct bytes kernel, user;
};

void tracer_init(struct tracer *t, const struct tracer_options *options)
{
	*t = (struct tracer){
		.profile = options->profile,
		.threads.objects = options->objects,
		.builder.tables = &options->profile->tables,
		.unwinder = unwinder_new(options->unwinder),
		.builder.kernel = { .origin = options->objects->origin,
				    .lookup = options->kernel_lookup },
		.machine =
			options->objects->origin ? options->objects->origin->machine : HOST_MACHINE,
		.defers = options->defers_unwinding,
	};
	jit_tracker_init(&t->jit, options->profile, options->objects, t->defers);
}

/* Function probes and watchpoints are placed only in files that have the host's ABI. */
static void check_abi(struct tracer *t, const struct record *mmap)
{
	const struct process *process = map_get_pointer(&t->threads.processes, mmap->pid);
	const struct mapping *mapping =
		process ? space_find(process->space, mmap->mmap.start) : NULL;
	const struct object *object = mapping ? mapping->object : NULL;

	if (!object || !object->file || object->identity.kind != OBJECT_FILE ||
	    elf_abi_equal(elf_abi_of(object->file), elf_abi_host()))
		return;
	t->has_seen_foreign_abi = true;
	vec_for(event, &t->profile->events) {
		if (text_starts_with(event->name, "func:") ||
		    (text_starts_with(event->name, "mem:") &&
		     !text_starts_with(event->name, "mem:0"))) {
			notify(&t->threads.objects->notifier,
			       "'%s' is %s, so %s has no hits in its process; use markers there",
			       object->identity.path,
			       elf_abi_describe_foreign(elf_abi_of(object->file)), event->name);
			break;
		}
	}
}

/* The answer stays until another process with that pid maps a runtime. */
static void check_runtime_flags(struct tracer *t, const struct record *mmap)
{
	enum runtime runtime = runtime_of(mmap->mmap.path.data);

	if (!runtime || t->threads.objects->origin)
		return;
	if (runtime_lacks_frame_pointer_flag(runtime, mmap->pid))
		map_put(&t->lacks_fp_flag, mmap->pid, true);
	else
		map_remove(&t->lacks_fp_flag, mmap->pid);
}

void tracer_apply(struct tracer *t, const struct record *record)
{
	machine_apply(&t->threads, record);
	if (record->kind == RECORD_MMAP && !t->has_seen_foreign_abi)
		check_abi(t, record);
	if (record->kind == RECORD_MMAP)
		check_runtime_flags(t, record);
	kernel_names_apply(&t->builder.kernel, record);
	jit_tracker_apply(&t->jit, &t->threads, record);
}

static uint32_t thread_number(struct tracer *t, const struct thread *thread, uint64_t cgroup)
{
	struct tables *tables = t->builder.tables;
	struct thread_name name = { .pid = thread->process->pid,
				    .tid = thread->tid,
				    .comm = tables_add_text(tables, thread->comm) };

	if (cgroup)
		name.cgroup = tables_add_text(tables, cgroups_path(&t->threads.cgroups, cgroup,
								   !t->threads.objects->origin));
	return table_add(&tables->threads, &name);
}

void tracer_release(struct tracer *t)
{
	jit_tracker_release(&t->jit);
	machine_release(&t->threads);
	stack_builder_release(&t->builder);
	unwinder_free(t->unwinder);
	vec_release(&t->frames);
	buffer_release(&t->extra_memory);
	map_release(&t->layouts);
	map_release(&t->keeps_fp);
	map_release(&t->lacks_fp_flag);
}

static struct chain split_chain(const struct record_sample *sample)
{
	struct cursor c = cursor_of(sample->chain);
	struct chain chain = { 0 };
	struct bytes *part = NULL;

	while (cursor_more(&c)) {
		uint64_t word = cursor_u64(&c);

		if (word >= (uint64_t)PERF_CONTEXT_MAX) {
			part = word == (uint64_t)PERF_CONTEXT_KERNEL ? &chain.kernel
			       : word == (uint64_t)PERF_CONTEXT_USER ? &chain.user
								     : NULL;
			if (part)
				*part = (struct bytes){ c.pos, 0 };
		} else if (part) {
			part->size += sizeof(word);
		}
	}
	if (sample->in_kernel && !chain.kernel.size)
		chain.kernel = (struct bytes){ &sample->ip, sizeof(sample->ip) };
	return chain;
}

static uint32_t leaf_only(struct tracer *t, const struct address_space *space, uint64_t pc)
{
	return stack_builder_user(&t->builder,
				  &(struct unwound_frame){ space_find(space, pc), pc, 0 }, 1);
}

/* The kernel follows whatever the frame pointer holds, so its chain counts only while in code. */
static void trace_chain(struct tracer *t, const struct address_space *space, struct bytes addresses,
			bool is_at_limit, struct sample_context *out)
{
	t->frames.count = 0;
	for (struct cursor c = cursor_of(addresses); cursor_more(&c);) {
		uint64_t addr = cursor_u64(&c) - (t->frames.count > 0);
		const struct mapping *mapping = space_find(space, addr);

		if (mapping || !t->frames.count)
			vec_push(&t->frames, (struct unwound_frame){ mapping, addr, 0 });
		if (!mapping)
			break;
	}
	out->stack = stack_builder_user(&t->builder, t->frames.items, t->frames.count);
	if (t->frames.count &&
	    unwinder_is_outermost(t->unwinder, space, vec_last(&t->frames).runtime_addr))
		out->stack_end = STACK_COMPLETE;
	else if (is_at_limit && t->frames.count == addresses.size / sizeof(uint64_t))
		out->stack_end = STACK_TOO_DEEP;
	else
		out->stack_end = STACK_FRAME_POINTER;
}

static uint32_t layout_of(struct tracer *t, const struct address_space *space)
{
	struct tables *tables = t->builder.tables;

	if (t->generation != tables->generation || t->layouts.count > MAX_REMEMBERED)
		map_release(&t->layouts);
	t->generation = tables->generation;

	uint32_t layout = map_get(&t->layouts, space->serial);
	SCOPED(drop_vec) VEC(struct region) regions = { 0 };

	if (layout || !space->mappings.count)
		return layout;
	vec_for(m, &space->mappings)
		vec_push(&regions, (struct region){ m->start, m->end, m->bias,
						    stack_builder_module(&t->builder, m->object) });
	layout = interner_add(
		&tables->layouts,
		(struct bytes){ regions.items, regions.count * sizeof(struct region) });
	map_put(&t->layouts, space->serial, layout);
	return layout;
}

static bool keeps_frame_pointers(struct tracer *t, const struct address_space *space)
{
	uint64_t known = map_get(&t->keeps_fp, space->serial);

	if (!known) {
		if (t->keeps_fp.count > MAX_REMEMBERED)
			map_release(&t->keeps_fp);
		known = runtime_keeps_frame_pointers(space) + 1;
		map_put(&t->keeps_fp, space->serial, known);
	}
	return known - 1;
}

static struct unwound trace_copy(struct tracer *t, const struct address_space *space,
				 const struct record *record, struct sample *sample)
{
	const struct record_sample *s = &record->sample;

	t->extra_memory.size = 0;
	buffer_add(&t->extra_memory, t->other_stacks.data, t->other_stacks.size);
	buffer_add(&t->extra_memory, s->red_zone.data, s->red_zone.size);

	struct user_state state = {
		.machine = s->regs_abi == PERF_SAMPLE_REGS_ABI_64 ? t->machine : 0,
		.regs_mask = record->layout->regs_mask,
		.regs = s->regs,
		.stack = s->stack,
		.stack_full = s->stack_full,
		.live_pid = t->defers || t->threads.objects->origin ? 0 : record->pid,
		.runtime_keeps_fp = keeps_frame_pointers(t, space),
		.runtime_lacks_flag = map_get(&t->lacks_fp_flag, record->pid),
		.chain = split_chain(s).user,
		.extra_memory = buffer_bytes(&t->extra_memory),
	};
	struct unwound unwound = { .end = s->stack_dropped ? STACK_DROPPED : STACK_UNSUPPORTED };
	uint64_t pc;

	if (state.machine && !s->stack_dropped) {
		if (t->defers) {
			t->raw = (struct raw_stack){ layout_of(t, space), state };
			sample->raw = &t->raw;
			unwound.end = STACK_NOT_RECORDED;
		} else {
			unwound = unwind(t->unwinder, space, &state);
		}
	}
	sample->context.stack_end = unwound.end;
	if (unwound.depth)
		sample->context.stack =
			stack_builder_user(&t->builder, unwound.frames, unwound.depth);
	else if (t->machine == HOST_MACHINE && user_state_pc(&state, &pc))
		sample->context.stack = leaf_only(t, space, pc);
	return unwound;
}

/* Until exec has started the new program, the user registers are those of the old one. */
void tracer_follow_exec(struct thread *thread, const struct record_sample *s)
{
	if (!thread->in_exec)
		return;

	struct bytes user = split_chain(s).user;

	thread->in_exec = s->in_kernel && !s->stack.size &&
			  !(user.size && space_find(thread->process->space, load_u64(user.data)));
}

static bool has_user_side(struct thread *thread, const struct record_sample *s,
			  const struct chain *chain)
{
	tracer_follow_exec(thread, s);
	if (thread->exited && s->in_kernel && !s->stack.size)
		return false;
	return !thread->in_exec && (s->regs.size || chain->user.size);
}

struct unwound tracer_trace(struct tracer *t, struct thread *thread, const struct record *record,
			    struct sample *sample)
{
	const struct record_sample *s = &record->sample;
	const struct address_space *space = thread->process->space;
	struct sample_context *out = &sample->context;
	struct chain chain = split_chain(s);
	struct unwound unwound = { 0 };
	bool has_user = has_user_side(thread, s, &chain);

	out->thread = thread_number(t, thread, s->cgroup);
	if (!(record->layout->sample_type & PERF_SAMPLE_CPU))
		out->cpu = CPU_UNKNOWN;
	out->stack = 0;
	if (s->in_guest) {
		out->stack = stack_builder_user(&t->builder,
						&(struct unwound_frame){ NULL, s->ip, 0 }, 1);
		out->stack_end = STACK_UNMAPPED;
		return unwound;
	}
	t->builder.jit = jit_tracker_enter(&t->jit, record);
	if (!(record->layout->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))) {
		out->stack_end = STACK_NOT_RECORDED;
	} else if (!has_user) {
		/* A kernel thread has nothing more to its stack. */
		out->stack_end = space->mappings.count || thread->in_exec || !s->in_kernel
					 ? STACK_NO_USER_STACK
					 : STACK_COMPLETE;
	} else if (s->regs.size && (record->layout->sample_type & PERF_SAMPLE_STACK_USER)) {
		unwound = trace_copy(t, space, record, sample);
	} else {
		size_t length = (chain.kernel.size + chain.user.size) / sizeof(uint64_t);

		trace_chain(t, space, chain.user, length == record->layout->max_chain, out);
	}
	if (!out->stack && !s->in_kernel)
		out->stack = leaf_only(t, space, s->ip);
	if (t->builder.jit)
		jit_process_leave(MOVE(t->builder.jit), out->stack);
	if (s->in_kernel)
		out->stack = stack_builder_kernel(&t->builder, out->stack, chain.kernel);
	return unwound;
}
