/*
 * The second stage. A sample's user frames come from its stack copy if it has one, else from the
 * kernel's walk of frame pointers, else from its address alone. Kernel frames always come from the
 * kernel's own walk.
 */
#include "lib/arch/host.h"
#include "lib/resolve/stages.h"

/* The addresses of a PERF_SAMPLE_CALLCHAIN, split at its PERF_CONTEXT_ markers. */
struct chain {
	struct bytes kernel, user;
};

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

/* Until exec has started the new program, the user registers are those of the old one. */
void follow_exec(struct thread *thread, const struct record_sample *s)
{
	if (!thread->in_exec)
		return;

	struct bytes user = split_chain(s).user;

	thread->in_exec = s->in_kernel && !s->stack.size &&
			  !(user.size && space_find(thread->process->space, load_u64(user.data)));
}

static void use_frames(struct resolver *r, struct pending_sample *p)
{
	p->frames = r->chain_frames.items;
	p->depth = r->chain_frames.count;
}

static void use_leaf_only(struct resolver *r, struct pending_sample *p,
			  const struct mapping *mapping, uint64_t pc)
{
	r->chain_frames.count = 0;
	vec_push(&r->chain_frames, (struct unwound_frame){ mapping, pc, 0 });
	use_frames(r, p);
}

/* The kernel follows whatever the frame pointer holds, so its chain counts only while in code. */
static enum stack_end unwind_chain(struct resolver *r, struct pending_sample *p,
				   const struct chain *chain)
{
	const struct address_space *space = p->thread->process->space;
	size_t length = (chain->kernel.size + chain->user.size) / sizeof(uint64_t);

	r->chain_frames.count = 0;
	for (struct cursor c = cursor_of(chain->user); cursor_more(&c);) {
		uint64_t addr = cursor_u64(&c) - (r->chain_frames.count > 0);
		const struct mapping *mapping = space_find(space, addr);

		if (mapping || !r->chain_frames.count)
			vec_push(&r->chain_frames, (struct unwound_frame){ mapping, addr, 0 });
		if (!mapping)
			break;
	}
	use_frames(r, p);
	if (p->depth &&
	    unwinder_is_outermost(r->unwinder, space, p->frames[p->depth - 1].runtime_addr))
		return STACK_COMPLETE;
	if (length == p->record.layout->max_chain &&
	    p->depth == chain->user.size / sizeof(uint64_t))
		return STACK_TOO_DEEP;
	return STACK_FRAME_POINTER;
}

static struct user_state state_of(const struct resolver *r, const struct record *record)
{
	const struct record_sample *s = &record->sample;

	return (struct user_state){
		.machine = s->regs_abi == PERF_SAMPLE_REGS_ABI_64 ? r->elf_machine : 0,
		.regs_mask = record->layout->regs_mask,
		.regs = s->regs,
		.stack = s->stack,
		.stack_full = s->stack_full,
		.extra_memory = s->extra_memory,
	};
}

/* A stack whose mappings change before its turn comes is simply walked again then. */
void preview_stacks(struct record_preview *preview, const struct order_entry *entries, size_t count)
{
	struct resolver *r = CONTAINER_OF(preview, struct resolver, preview);

	unwinder_begin_batch(r->unwinder);
	if (count < 2 * (size_t)STACKS_PER_WORKER || pool_size(r->pool) == 1 ||
	    r->options.defers_unwinding)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct record *record = entries[i].record;
		const struct process *process = map_get_pointer(&r->machine.processes, record->pid);

		if (record->kind != RECORD_SAMPLE || !record->sample.stack.size || !process)
			continue;

		struct user_state state = state_of(r, record);

		unwinder_add_to_batch(r->unwinder, process->space, &state);
	}
	unwinder_run_batch(r->unwinder, r->pool);
}

static enum stack_end unwind_copy(struct resolver *r, struct pending_sample *p,
				  const struct chain *chain)
{
	const struct address_space *space = p->thread->process->space;
	const struct record_sample *s = &p->record.sample;
	bool defers = r->options.defers_unwinding;
	struct user_state state = state_of(r, &p->record);
	uint64_t pc;

	state.live_pid = defers || r->options.objects->origin ? 0 : p->record.pid;
	/* A sleeping thread keeps its frames until the end of the sample of that sleep. */
	state.time_ns =
		p->event && event_has_hits(p->event) ? p->record.time_ns : p->sample.time_ns;
	state.chain = chain->user;
	runtimes_before_unwind(r->runtimes, space, p->record.pid, &state);
	if (s->stack_dropped || !state.machine) {
		p->unwound.end = s->stack_dropped ? STACK_DROPPED : STACK_UNSUPPORTED;
	} else if (defers) {
		r->raw.state = state;
		p->sample.raw = &r->raw;
		p->unwound.end = STACK_NOT_RECORDED;
	} else {
		p->unwound = unwind(r->unwinder, space, &state);
	}
	p->frames = p->unwound.frames;
	p->depth = p->unwound.depth;
	if (!p->depth && r->elf_machine == HOST_MACHINE && user_state_pc(&state, &pc))
		use_leaf_only(r, p, space_find(space, pc), pc);
	return p->unwound.end;
}

void resolver_unwind(struct resolver *r, struct pending_sample *p)
{
	const struct record_sample *s = &p->record.sample;
	const struct address_space *space = p->thread->process->space;
	uint64_t sample_type = p->record.layout->sample_type;
	struct chain chain = split_chain(s);
	enum stack_end end;

	follow_exec(p->thread, s);

	bool is_exiting = p->thread->exited && s->in_kernel && !s->stack.size;
	bool has_user_side =
		!is_exiting && !p->thread->in_exec && (s->regs.size || chain.user.size);

	if (s->in_guest) {
		use_leaf_only(r, p, NULL, s->ip);
		end = STACK_UNMAPPED;
	} else if (!(sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))) {
		end = STACK_NOT_RECORDED;
	} else if (!has_user_side) {
		bool is_kernel_thread =
			!space->mappings.count && !p->thread->in_exec && s->in_kernel;

		end = is_kernel_thread ? STACK_COMPLETE : STACK_NO_USER_STACK;
	} else if (s->regs.size && (sample_type & PERF_SAMPLE_STACK_USER)) {
		end = unwind_copy(r, p, &chain);
	} else {
		end = unwind_chain(r, p, &chain);
	}
	if (!p->depth && !s->in_kernel)
		use_leaf_only(r, p, space_find(space, s->ip), s->ip);
	if (s->in_kernel && !s->in_guest)
		p->kernel_chain = chain.kernel;
	p->sample.context.stack_end = p->lost_stack ? STACK_DROPPED : end;
}
