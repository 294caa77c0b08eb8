/*
 * Walks a stack from the sampled frame to the root. Nearly every frame needs only the stack
 * pointer, the frame pointer and the return address, so the first attempt restores nothing else. If
 * a rule further up needs another register, the stack is walked again by whole CFI rows.
 *
 * CFI is trusted until a walk fails. The walk is then repeated, checking that each row leads to a
 * return address. Where a row does not, the rule is derived from the function's instructions
 * instead. If the walk still stops short, the kernel's call chain may supply the remaining frames.
 */
#include "lib/unwind/unwind.h"

#include "lib/unwind/batch.h"
#include "lib/unwind/chain.h"
#include "lib/unwind/fiber.h"
#include "lib/unwind/libunwind.h"
#include "lib/unwind/rules.h"

struct unwinder {
	struct rule_cache cache;
	struct libunwind *libunwind; /* NULL unless the kind is UNWINDER_LIBUNWIND */
	frame_list frames;
	struct stride stride;
	struct batch batch;
};

struct unwinder *unwinder_new(enum unwinder_kind kind)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	if (kind == UNWINDER_LIBUNWIND)
		unwinder->libunwind = libunwind_new();
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	libunwind_free(unwinder->libunwind);
	rule_cache_release(&unwinder->cache);
	vec_for(extension, &unwinder->cache.extensions)
		if (extension->ops->free)
			extension->ops->free(extension->state);
	vec_release(&unwinder->cache.extensions);
	vec_release(&unwinder->frames);
	stride_release(&unwinder->stride);
	batch_release(&unwinder->batch);
	free(unwinder);
}

void unwinder_add_extension(struct unwinder *unwinder, const struct unwind_extension *extension,
			    void *shared_state)
{
	vec_push(&unwinder->cache.extensions,
		 (struct extension_instance){ extension, extension->create ? extension->create()
									   : shared_state });
}

void unwinder_forget(struct unwinder *unwinder, const struct object *object)
{
	rule_cache_forget(&unwinder->cache, object);
}

const struct unwind_stats *unwinder_stats(const struct unwinder *unwinder)
{
	return &unwinder->cache.stats;
}

/*
 * On arm64, following a frame pointer does not give the caller's sp. But the caller's fp points to
 * its saved fp, whose offset from the CFA the rule gives, and sp follows from that.
 */
static bool find_exact_sp(struct walk *walk, union rule rule)
{
	const struct arch *arch = walk->arch;

	if (rule.kind != RULE_FROM_SP)
		return rule.kind == RULE_FROM_FP || walk_stop(walk, STACK_NO_UNWIND_INFO);
	if (!rule.fp_at || rule.pc_at != rule.fp_at + 8 || !walk_knows(walk, arch->fp))
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	walk->regs.value[arch->sp] = walk->regs.value[arch->fp] - rule.fp_at - rule.offset;
	return true;
}

/* Whether a derived rule leads to a return address. Only then is it used. */
static bool leads_to_return_address(const struct walk *walk, union rule rule, uint64_t *cfa)
{
	unsigned int base = rule.kind == RULE_FROM_SP ? walk->arch->sp : walk->arch->fp;
	uint64_t return_addr = 0, callee;

	if (rule.kind > RULE_FROM_FP || !walk_knows(walk, base))
		return false;
	*cfa = walk->regs.value[base] + rule.offset;
	if (!rule.pc_at)
		return_addr = walk->regs.value[walk->arch->link];
	else if (!walk_peek(walk, *cfa + rule.pc_at, &return_addr))
		return true; /* the step itself will report that the copy ends */
	return walk_follows_call(walk, return_addr & walk->arch->address_mask, &callee);
}

static bool step_in_anonymous_memory(struct unwinder *unwinder, struct walk *walk)
{
	vec_for(extension, &unwinder->cache.extensions) {
		enum step_result result =
			extension->ops->step_anonymous
				? extension->ops->step_anonymous(extension->state, walk)
				: STEP_DECLINED;

		if (result != STEP_DECLINED)
			return result == STEP_MOVED;
	}
	return walk_follow_frame_pointer(walk, NULL, NULL);
}

static bool step_without_cfi(struct unwinder *unwinder, struct walk *walk, union rule rule)
{
	const struct mapping *mapping = walk->mapping;
	uint64_t cfa;

	if (rule.kind >= RULE_EXTENSION) {
		const struct extension_instance *extension =
			&unwinder->cache.extensions.items[rule.kind - RULE_EXTENSION];

		return extension->ops->step(extension->state, walk, rule);
	}
	if (rule.kind == RULE_NO_CFI) {
		union rule derived = rule_cache_derive(&unwinder->cache, mapping->object,
						       walk->pc - mapping->bias, walk->interrupted);

		if ((!walk->sp_is_inexact || find_exact_sp(walk, derived)) &&
		    leads_to_return_address(walk, derived, &cfa))
			return walk_return(walk, cfa, derived.pc_at, derived.fp_at);
		if (derived.kind == RULE_OUTERMOST)
			rule = derived;
	}
	switch (rule.kind) {
	case RULE_OUTERMOST:
		return walk_stop(walk, STACK_COMPLETE);
	case RULE_FIBER_ROOT:
		vec_last(&unwinder->frames).runtime_addr = walk->pc;
		return walk_stop(walk, STACK_COMPLETE);
	case RULE_NO_FILE:
		return walk_stop(walk, STACK_NO_FILE);
	case RULE_SIGNAL:
		return walk_leave_signal_frame(walk);
	case RULE_ANONYMOUS:
		return step_in_anonymous_memory(unwinder, walk);
	default:
		return walk->arch->step_without_cfi(walk, rule.kind);
	}
}

static inline bool step_by_cfi(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr,
			       union rule rule)
{
	const struct arch *arch = walk->arch;
	struct object *object = walk->mapping->object;
	uint64_t base;

	if (walk->sp_is_inexact && !find_exact_sp(walk, rule))
		return false;
	if (rule.kind == RULE_GENERAL || walk->restores_all_registers)
		return row_step(walk, rule_cache_row(&unwinder->cache, object, elf_addr, rule));
	return walk_register(walk, rule.kind == RULE_FROM_SP ? arch->sp : arch->fp, &base) &&
	       walk_return(walk, base + rule.offset, rule.pc_at, rule.fp_at);
}

static union rule derive_rule(struct unwinder *unwinder, const struct walk *walk)
{
	return rule_cache_derive(&unwinder->cache, walk->mapping->object,
				 walk->pc - walk->mapping->bias, walk->interrupted);
}

/*
 * For RULE_SUSPECT: steps by the derived rule if the frame is a helper function that lies inside a
 * hand-written FDE. The FDE's row is wrong for such a helper, and verifying the row would not show
 * that, because it may happen to lead to some other frame's return address.
 */
static bool step_out_of_helper(struct unwinder *unwinder, struct walk *walk, union rule rule)
{
	const struct mapping *mapping = walk->mapping;
	union rule derived = derive_rule(unwinder, walk);
	struct code_range fde;
	uint64_t callee;

	if (derived.kind != RULE_FROM_SP || derived.offset == rule.offset)
		return false;

	struct walk caller = *walk;

	if (!walk_step_by_derived_rule(&caller, derived, &callee) ||
	    !fde_index_find(object_fdes(mapping->object), mapping->object->file,
			    walk->pc - mapping->bias, &fde) ||
	    callee - mapping->bias - fde.start >= fde.end - fde.start)
		return false;
	*walk = caller;
	return true;
}

static bool is_at_fiber_root(struct unwinder *unwinder, const struct walk *walk)
{
	const struct mapping *mapping = space_find(walk->space, walk->pc - 1);

	return mapping && rule_cache_get(&unwinder->cache, walk->arch, mapping->object,
					 walk->pc - 1 - mapping->bias, false)
					  .kind == RULE_FIBER_ROOT;
}

static bool step_by_verified_cfi(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr,
				 union rule rule)
{
	struct walk by_cfi = *walk, by_code = *walk;
	bool has_caller = step_by_cfi(unwinder, &by_cfi, elf_addr, rule);
	uint64_t callee;

	/* A signal frame leads to an interrupted instruction, which no call precedes. */
	if (has_caller && (by_cfi.interrupted || walk_follows_call(walk, by_cfi.pc, &callee) ||
			   is_at_fiber_root(unwinder, &by_cfi))) {
		*walk = by_cfi;
		return true;
	}

	union rule derived = derive_rule(unwinder, walk);

	if (walk_step_by_derived_rule(&by_code, derived, &callee)) {
		*walk = by_code;
		return true;
	}
	if (has_caller && fiber_has_null_return(walk, &by_cfi, derived))
		return walk_stop(walk, STACK_COMPLETE);
	/* A code address that no call precedes is a function pointer, not a return address. */
	if (has_caller && space_find(walk->space, by_cfi.pc - 1))
		return walk_stop(walk, STACK_BAD_FRAME);
	*walk = by_cfi;
	return has_caller;
}

static inline bool step_by_rules(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr)
{
	union rule rule = rule_cache_get(&unwinder->cache, walk->arch, walk->mapping->object,
					 elf_addr, walk->interrupted);

	if (rule.kind > RULE_GENERAL) {
		if (rule.kind != RULE_SUSPECT)
			return step_without_cfi(unwinder, walk, rule);
		if (step_out_of_helper(unwinder, walk, rule))
			return true;
		rule.kind = RULE_FROM_SP;
	}
	if (walk->verifies_cfi)
		return step_by_verified_cfi(unwinder, walk, elf_addr, rule);
	return step_by_cfi(unwinder, walk, elf_addr, rule);
}

/*
 * Frames that libunwind cannot handle are left to the rules: those of extensions, of code with only
 * .debug_frame, and of code without CFI.
 */
static bool step_by_libunwind(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr,
			      bool *has_cursor)
{
	bool restart = !*has_cursor;

	*has_cursor = libunwind_covers(walk, elf_addr) &&
		      (walk->interrupted || !is_at_fiber_root(unwinder, walk));
	if (*has_cursor)
		return libunwind_step(unwinder->libunwind, walk, restart);
	return step_by_rules(unwinder, walk, elf_addr);
}

static void begin_walk(struct unwinder *unwinder)
{
	vec_for(extension, &unwinder->cache.extensions)
		if (extension->ops->begin_walk)
			extension->ops->begin_walk(extension->state);
}

static enum stack_end walk_all(struct unwinder *unwinder, struct walk *walk)
{
	bool has_cursor = false;

	begin_walk(unwinder);
	stride_begin(&unwinder->stride, walk);
	for (unwinder->frames.count = 0; unwinder->frames.count < DEEPEST_STACK;) {
		uint64_t addr = walk_address(walk), pc = walk->pc;
		const struct mapping *mapping = walk->mapping;

		if (!mapping || addr < mapping->start || addr >= mapping->end)
			walk->mapping = mapping = space_find(walk->space, addr);
		if (mapping || !unwinder->frames.count)
			vec_push(&unwinder->frames, (struct unwound_frame){ mapping, addr, 0 });
		if (!mapping)
			return STACK_UNMAPPED;
		walk->depth = unwinder->frames.count - 1;
		if (!(unwinder->libunwind
			      ? step_by_libunwind(unwinder, walk, addr - mapping->bias, &has_cursor)
			      : step_by_rules(unwinder, walk, addr - mapping->bias)))
			return walk->end;
		vec_last(&unwinder->frames).cfa = walk->regs.value[walk->arch->sp];
		/* A signal handler returns to the start of code that no call precedes. */
		if (walk->interrupted && mapping_code_is(mapping, pc, walk->arch->signal_return))
			vec_last(&unwinder->frames).runtime_addr = pc;
		if (!unwinder->libunwind && !walk->restores_all_registers && !walk->verifies_cfi)
			unwinder->cache.stats.rule_hits += stride_on(
				&unwinder->stride, &unwinder->cache, walk, &unwinder->frames,
				DEEPEST_STACK - unwinder->frames.count);
	}
	return STACK_TOO_DEEP;
}

static bool is_outermost(union rule rule)
{
	return rule.kind == RULE_OUTERMOST || rule.kind == RULE_FIBER_ROOT;
}

static bool keeps_frame_record(union rule rule)
{
	return rule.kind >= RULE_EXTENSION ? rule.offset : rule.kind == RULE_FROM_FP;
}

/*
 * Appends the frames of the kernel's call chain. After a function without a frame record the chain
 * may be wrong, so later frames are kept only if they lead to an outermost frame.
 */
static enum stack_end follow_chain(struct unwinder *unwinder, struct walk *walk, struct bytes chain,
				   enum stack_end end)
{
	size_t certain = unwinder->frames.count;

	for (struct cursor c = cursor_of(chain); cursor_more(&c);) {
		uint64_t addr = cursor_u64(&c) - 1;
		const struct mapping *mapping = space_find(walk->space, addr);

		if (!mapping)
			break;

		union rule rule = rule_cache_get(&unwinder->cache, walk->arch, mapping->object,
						 addr - mapping->bias, false);

		addr += rule.kind == RULE_FIBER_ROOT;
		vec_push(&unwinder->frames, (struct unwound_frame){ mapping, addr, 0 });
		if (is_outermost(rule))
			return STACK_COMPLETE;
		if (!walk->has_skipped)
			certain = unwinder->frames.count;
		walk->has_skipped |= !keeps_frame_record(rule);
	}
	unwinder->frames.count = certain;
	return end;
}

/* Whether a wrong row can explain why the walk stopped. */
static bool may_have_used_wrong_row(const struct walk *walk, enum stack_end end)
{
	uint64_t callee;

	if (end == STACK_UNMAPPED || end == STACK_BAD_FRAME)
		return true;
	if (end == STACK_TOO_DEEP || end == STACK_RED_ZONE || end == STACK_NO_FILE)
		return false;
	/*
	 * A wrong row leads off the stack from the sampled frame, or else to a code address that no
	 * call precedes.
	 */
	return walk->interrupted ? end == STACK_OFF_STACK
				 : !walk_follows_call(walk, walk->pc, &callee);
}

static enum stack_end walk_again(struct unwinder *unwinder, struct walk *walk,
				 const struct user_state *state)
{
	*walk = (struct walk){ .arch = walk->arch,
			       .space = walk->space,
			       .restores_all_registers = walk->restores_all_registers,
			       .verifies_cfi = walk->verifies_cfi };
	walk_start(walk, state);
	return walk_all(unwinder, walk);
}

struct unwound unwind(struct unwinder *unwinder, const struct address_space *space,
		      const struct user_state *state)
{
	const struct arch *arch = arch_of(state->machine);
	struct walk walk = { .arch = arch, .space = space };

	if (!arch || !walk_start(&walk, state))
		return (struct unwound){ .end = STACK_UNSUPPORTED };

	const struct batch_walk *done = batch_find(&unwinder->batch, space, state);

	vec_for(extension, &unwinder->cache.extensions)
		if (extension->ops->begin_sample)
			extension->ops->begin_sample(extension->state, state);
	if (done) {
		begin_walk(unwinder);
		unwinder->cache.stats.rule_hits += done->depth;
		return (struct unwound){ unwinder->batch.workers[done->worker].frames.items +
						 done->first,
					 done->depth, walk.stack_addr, STACK_COMPLETE };
	}

	uint64_t first_fp = walk.regs.value[arch->fp];
	enum stack_end end = walk_all(unwinder, &walk);

	while (end != STACK_COMPLETE && !unwinder->libunwind) {
		if (walk.lacks_register && !walk.restores_all_registers)
			walk.restores_all_registers = true;
		else if (!walk.verifies_cfi && may_have_used_wrong_row(&walk, end))
			walk.verifies_cfi = true;
		else
			break;
		end = walk_again(unwinder, &walk, state);
	}
	if (end != STACK_COMPLETE && end != STACK_TOO_DEEP && walk.frame_record)
		end = follow_chain(
			unwinder, &walk,
			chain_from_record(&walk, state->chain, first_fp, walk.frame_record), end);
	if (end == STACK_COMPLETE && walk.has_skipped)
		end = STACK_SKIPS_FRAMES;
	return (struct unwound){ unwinder->frames.items, unwinder->frames.count, walk.stack_addr,
				 end };
}

bool unwinder_is_outermost(struct unwinder *unwinder, const struct address_space *space,
			   uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);

	const struct arch *arch = mapping && mapping->object->file
					  ? arch_of(mapping->object->file->header.e_machine)
					  : NULL;

	return arch && is_outermost(rule_cache_get(&unwinder->cache, arch, mapping->object,
						   runtime_addr - mapping->bias, false));
}

void unwinder_begin_batch(struct unwinder *unwinder)
{
	batch_clear(&unwinder->batch);
}

void unwinder_add_to_batch(struct unwinder *unwinder, const struct address_space *space,
			   const struct user_state *state)
{
	if (!unwinder->libunwind)
		batch_add(&unwinder->batch, space, state);
}

void unwinder_run_batch(struct unwinder *unwinder, struct pool *pool)
{
	batch_run(&unwinder->batch, &unwinder->cache, pool);
}
