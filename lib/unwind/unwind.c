/*
 * The walk. Nearly every frame needs only the stack pointer, the frame pointer and the return
 * address, so the first attempt restores nothing else. If a rule further up turns out to want
 * another register, the stack is walked again, carefully, by whole CFI rows.
 */
#include "lib/unwind/libunwind.h"
#include "lib/unwind/rules.h"

enum {
	DEEPEST_STACK = 1 << 16
};

struct unwinder {
	struct rule_cache cache;
	struct libunwind *libunwind; /* NULL unless it is the one to use */
	VEC(struct unwound_frame) frames;
};

static const struct arch *const host = &arch_x86_64;

static const struct arch *arch_of(uint16_t machine)
{
	return machine == host->machine ? host : NULL;
}

uint16_t unwind_host_machine(void)
{
	return host->machine;
}

uint64_t unwind_host_regs_mask(void)
{
	return host->sample_mask;
}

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
	vec_release(&unwinder->frames);
	free(unwinder);
}

const struct unwind_stats *unwinder_stats(const struct unwinder *unwinder)
{
	return &unwinder->cache.stats;
}

bool walk_stop_outside(struct walk *walk, uint64_t addr)
{
	enum {
		LARGEST_STACK = 64 << 20
	};

	if (addr - walk->stack_addr > LARGEST_STACK)
		return walk_stop(walk, STACK_OFF_STACK);
	return walk_stop(walk, walk->stack_full ? STACK_CUT : STACK_CUT_AT_GAP);
}

bool user_state_pc(const struct user_state *state, uint64_t *pc)
{
	const struct arch *arch = arch_of(state->machine) ?: host;
	uint64_t bit = UINT64_C(1) << arch->sample_pc;
	struct cursor c = cursor_of(state->regs);

	cursor_take(&c, __builtin_popcountll(state->regs_mask & (bit - 1)), sizeof(uint64_t));
	*pc = cursor_u64(&c);
	return (state->regs_mask & bit) && !c.overrun;
}

static bool walk_start(struct walk *walk, const struct user_state *state)
{
	const struct arch *arch = walk->arch;
	struct cursor c = cursor_of(state->regs);

	walk->regs.known = 0;
	for (uint64_t mask = state->regs_mask; mask; mask &= mask - 1) {
		size_t number = __builtin_ctzll(mask);
		uint64_t value = cursor_u64(&c);

		if (number < arch->sample_register_count &&
		    arch->dwarf_numbers[number] != NO_REGISTER)
			registers_set(&walk->regs, arch->dwarf_numbers[number], value);
	}
	walk->stack = state->stack;
	walk->stack_full = state->stack_full;
	walk->stack_addr = walk->regs.value[arch->sp];
	walk->interrupted = true;
	walk->mapping = NULL;
	return !c.overrun && walk_knows(walk, arch->sp) && user_state_pc(state, &walk->pc);
}

static bool step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	if (kind == RULE_OUTERMOST || kind == RULE_NO_FILE)
		return walk_stop(walk, kind == RULE_OUTERMOST ? STACK_COMPLETE : STACK_NO_FILE);
	return walk->arch->step_without_cfi(walk, kind);
}

static inline bool step_by_rules(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr)
{
	const struct arch *arch = walk->arch;
	struct object *object = walk->mapping->object;
	union rule rule = rule_cache_get(&unwinder->cache, arch, object, elf_addr);
	uint64_t base;

	if (rule.kind > RULE_GENERAL)
		return step_without_cfi(walk, rule.kind);
	if (rule.kind == RULE_GENERAL || walk->careful)
		return row_step(walk, rule_cache_row(&unwinder->cache, object, elf_addr, rule));
	return walk_register(walk, rule.kind == RULE_FROM_SP ? arch->sp : arch->fp, &base) &&
	       walk_return(walk, base + rule.offset, rule.pc_at, rule.fp_at);
}

static bool step_by_libunwind(struct unwinder *unwinder, struct walk *walk, uint64_t elf_addr,
			      bool *has_cursor)
{
	struct object *object = walk->mapping->object;
	bool restart = !*has_cursor;

	*has_cursor = libunwind_covers(object, elf_addr);
	if (*has_cursor)
		return libunwind_step(unwinder->libunwind, walk, restart);
	return step_without_cfi(walk, rule_without_cfi(walk->arch, object, elf_addr));
}

static enum stack_end walk_all(struct unwinder *unwinder, struct walk *walk)
{
	bool has_cursor = false;

	for (unwinder->frames.count = 0; unwinder->frames.count < DEEPEST_STACK;) {
		uint64_t addr = walk_address(walk), pc = walk->pc;
		const struct mapping *mapping = walk->mapping;

		if (!mapping || addr < mapping->start || addr >= mapping->end)
			walk->mapping = mapping = space_find(walk->space, addr);
		if (mapping || !unwinder->frames.count)
			vec_push(&unwinder->frames, (struct unwound_frame){ mapping, addr, 0 });
		if (!mapping)
			return STACK_UNMAPPED;
		if (!(unwinder->libunwind
			      ? step_by_libunwind(unwinder, walk, addr - mapping->bias, &has_cursor)
			      : step_by_rules(unwinder, walk, addr - mapping->bias)))
			return walk->end;
		vec_last(&unwinder->frames).cfa = walk->regs.value[walk->arch->sp];
		/* A signal handler returns to the start of the trampoline, which no call precedes.
		 */
		if (walk->interrupted)
			vec_last(&unwinder->frames).runtime_addr = pc;
	}
	return STACK_BAD_FRAME;
}

struct unwound unwind(struct unwinder *unwinder, const struct space *space,
		      const struct user_state *state)
{
	struct walk walk = { .arch = arch_of(state->machine), .space = space };

	if (!walk.arch || !walk_start(&walk, state))
		return (struct unwound){ .end = STACK_UNSUPPORTED };

	enum stack_end end = walk_all(unwinder, &walk);

	if (walk.lacks_register && !unwinder->libunwind) {
		walk.careful = true;
		walk_start(&walk, state);
		end = walk_all(unwinder, &walk);
	}
	return (struct unwound){ unwinder->frames.items, unwinder->frames.count, walk.stack_addr,
				 end };
}

bool unwinder_is_outermost(struct unwinder *unwinder, const struct space *space,
			   uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);

	return mapping &&
	       rule_cache_get(&unwinder->cache, host, mapping->object, runtime_addr - mapping->bias)
			       .kind == RULE_OUTERMOST;
}
