/*
 * The state of one walk up a stack, the rules by which it steps from a frame to its caller, and
 * what each CPU must provide. Only lib/unwind and its extensions (extension.h) use this.
 *
 * A step function returns true after it has moved the walk to the caller. Otherwise it records why
 * the stack ends, with walk_stop(), and returns false. A frame record is the pair of a saved frame
 * pointer and a return address that the frame pointer points to.
 */
#pragma once

#include "lib/arch/insn.h"
#include "lib/process/space.h"
#include "lib/profile/stack_end.h"
#include "lib/record/user_state.h"

enum {
	MAX_REGISTERS = 33,
	RED_ZONE_SIZE = 128, /* on x86-64; arm64 has none */
};

/* By DWARF number. */
struct registers {
	uint64_t value[MAX_REGISTERS];
	uint64_t known; /* a bit for each */
};

struct walk {
	const struct arch *arch;
	const struct address_space *space;
	struct bytes stack;
	struct bytes extra_memory;
	uint64_t stack_addr;
	bool stack_full;

	struct registers regs;
	uint64_t pc;
	bool interrupted;	       /* `pc` is about to run, rather than a return address */
	const struct mapping *mapping; /* of the current frame */
	size_t depth;		       /* the number of frames on its inner side */

	bool sp_is_inexact;	  /* arm64: sp is only a lower bound after a frame-pointer step */
	bool has_skipped;	  /* frames have been left out, or may have been */
	bool has_followed_fp;	  /* a step relied on nothing but the frame pointer */
	bool runtime_keeps_fp;	  /* the process's runtime gives every function a frame record */
	uint64_t second_stack_sp; /* sp on the thread's other stack, if it has one; else 0 */
	uint64_t frame_record;	  /* after a failed step: where the caller's fp and pc are, or 0 */

	bool restores_all_registers; /* not just the stack and frame pointers */
	bool verifies_cfi;	     /* use a row only if it leads to a return address */
	bool lacks_register;	     /* a rule wanted one that was not restored */
	enum stack_end end;	     /* set by a step that returns false */
};

enum rule_kind {
	RULE_FROM_SP = 1, /* cfa = sp + offset */
	RULE_FROM_FP,	  /* cfa = fp + offset */
	RULE_GENERAL,	  /* `offset` is the index of a full CFI row */
	RULE_SUSPECT,	  /* as RULE_FROM_SP, but see starts_in_frame() in rules.c */
	RULE_OUTERMOST,
	RULE_FIBER_ROOT, /* outermost, at a return address that no call precedes */
	RULE_SIGNAL,	 /* the interrupted code's registers are on the stack */
	RULE_PLT,	 /* a stub without CFI */
	RULE_NO_CFI,	 /* other code in a file */
	RULE_ANONYMOUS,	 /* code in anonymous memory, where a frame pointer is the best hope */
	RULE_NO_FILE,	 /* code whose file is missing, changed, or for another CPU */
	/*
	 * An extension steps out of the frame; in the cache, the kind has that extension's index
	 * added. `offset` must be nonzero if, and only if, the frame has a frame record.
	 */
	RULE_EXTENSION,
};

/*
 * How to step out of one address. For RULE_FROM_SP and RULE_FROM_FP, the caller has sp = cfa; pc =
 * [cfa + pc_at], or the link register if pc_at is 0; and fp = [cfa + fp_at] unless fp_at is 0.
 */
union rule {
	uint64_t bits; /* never 0 */
	struct {
		unsigned int kind : 8;
		int offset : 24;
		union {
			int16_t pc_at;
			uint16_t role; /* for an extension's own use, as is `function_offset` */
		};
		union {
			int16_t fp_at;
			uint16_t function_offset;
		};
	};
};

struct arch {
	uint16_t machine;
	uint8_t sp, fp, link, register_count;
	uint64_t callee_saved;	      /* a bit for each */
	uint64_t address_mask;	      /* the bits of a saved return address that are the address */
	uint8_t sample_pc;	      /* the pc's number in sample_regs_user */
	const uint8_t *dwarf_numbers; /* by sample_regs_user's number; NULL if the same */
	size_t sample_register_count;

	struct bytes signal_return;   /* the code that signal handlers return to */
	uint8_t signal_call_size;     /* of its last instruction, the system call */
	uint16_t signal_registers_at; /* the offset of the saved registers from sp there */
	const uint8_t *signal_order;  /* their DWARF numbers; NULL if they are in order */

	/* Whether a call ends at `addr`. Sets *callee if it is a direct one. */
	bool (*follows_call)(const struct mapping *mapping, uint64_t addr, uint64_t *callee);

	/* Steps out of a frame for which no rule is known. */
	bool (*step_without_cfi)(struct walk *walk, enum rule_kind kind);
};

#define CODE(text) ((struct bytes){ text, sizeof(text) - 1 })

extern const struct arch arch_x86_64, arch_arm64;

/* NULL for any other EM_... number. */
const struct arch *arch_of(uint16_t machine);

/* Reads the sampled user-space pc. False if it is not among the registers. */
bool user_state_pc(const struct user_state *state, uint64_t *pc);

/* Puts a walk that has its `arch` and `space` at the sampled frame. */
bool walk_start(struct walk *walk, const struct user_state *state);

/* The file's bytes from a run-time address on; empty if there are none. `mapping` may be NULL. */
struct bytes mapping_code(const struct mapping *mapping, uint64_t runtime_addr);
bool mapping_code_is(const struct mapping *mapping, uint64_t runtime_addr, struct bytes expected);

/* Whether `addr` can be a return address. *callee is what was called, or 0 if that is unknown. */
bool walk_follows_call(const struct walk *walk, uint64_t addr, uint64_t *callee);

/* Restores the interrupted code's registers from a signal frame's ucontext, or stops the walk. */
bool walk_leave_signal_frame(struct walk *walk);

/* Moves to the caller by other means than the frame pointer, or leaves the walk unchanged. */
typedef bool walk_fallback(void *context, struct walk *walk);

/*
 * Moves to the caller by the frame pointer, or stops the walk. Where the frame pointer is invalid
 * or may skip frames, `fallback` is tried first, unless it is NULL.
 */
bool walk_follow_frame_pointer(struct walk *walk, walk_fallback *fallback, void *context);

/*
 * Steps by a derived rule, and sets *callee as walk_follows_call() does. If the rule does not lead
 * to a return address, this returns false and leaves the walk unusable, so pass it a copy.
 */
bool walk_step_by_derived_rule(struct walk *walk, union rule derived, uint64_t *callee);

static inline bool walk_stop(struct walk *walk, enum stack_end end)
{
	walk->end = end;
	return false;
}

/* Stops the walk, with the reason why `addr` is not in the copy. */
bool walk_stop_outside(struct walk *walk, uint64_t addr);

static inline bool walk_has(const struct walk *walk, uint64_t addr, size_t size)
{
	uint64_t offset = addr - walk->stack_addr;

	return offset < walk->stack.size && size <= walk->stack.size - offset;
}

/* Reads a word from `extra_memory`. */
bool walk_peek_elsewhere(const struct walk *walk, uint64_t addr, uint64_t *out);

/* Reads a word of any stack that was copied. */
static inline bool walk_peek(const struct walk *walk, uint64_t addr, uint64_t *out)
{
	if (!walk_has(walk, addr, sizeof(*out)))
		return walk_peek_elsewhere(walk, addr, out);
	*out = load_u64((const char *)walk->stack.data + (addr - walk->stack_addr));
	return true;
}

/* As walk_peek(), but stops the walk if the word was not copied. */
static inline bool walk_read(struct walk *walk, uint64_t addr, uint64_t *out)
{
	if (walk_peek(walk, addr, out))
		return true;
	walk_stop_outside(walk, addr);
	return false;
}

/*
 * Reads a register's slot in the red zone, below the current frame's stack pointer. If that fails,
 * callers take the register to be unchanged: in an epilogue, CFI still names the slot that the
 * register has been popped from.
 */
static inline bool walk_peek_red_zone(const struct walk *walk, uint64_t addr, uint64_t *out)
{
	return walk->interrupted && walk->arch->link == NO_REGISTER &&
	       walk->regs.value[walk->arch->sp] - addr <= RED_ZONE_SIZE &&
	       walk_peek(walk, addr, out);
}

static inline bool walk_knows(const struct walk *walk, uint64_t number)
{
	return number < MAX_REGISTERS && (walk->regs.known >> number & 1);
}

/* Reads a register, or stops the walk. */
static inline bool walk_register(struct walk *walk, uint64_t number, uint64_t *out)
{
	if (!walk_knows(walk, number)) {
		walk->lacks_register = true;
		return walk_stop(walk, STACK_BAD_FRAME);
	}
	*out = walk->regs.value[number];
	return true;
}

static inline void registers_set(struct registers *regs, unsigned int number, uint64_t value)
{
	regs->value[number] = value;
	regs->known |= UINT64_C(1) << number;
}

/* The address to look up for the current frame. */
static inline uint64_t walk_address(const struct walk *walk)
{
	return walk->pc - !walk->interrupted;
}

static inline void walk_enter_caller(struct walk *walk, uint64_t return_addr, uint64_t sp)
{
	walk->pc = return_addr & walk->arch->address_mask;
	registers_set(&walk->regs, walk->arch->sp, sp);
	walk->interrupted = walk->sp_is_inexact = false;
	walk->frame_record = 0;
}

/*
 * Moves to the caller, given the CFA and the offsets of a RULE_FROM_SP or RULE_FROM_FP rule.
 * Afterwards no register is known but the stack and frame pointers.
 */
static inline bool walk_return(struct walk *walk, uint64_t cfa, int pc_at, int fp_at)
{
	unsigned int sp = walk->arch->sp, fp = walk->arch->fp;
	struct registers *regs = &walk->regs;
	uint64_t pc;

	/* Only a leaf can have no frame, and its return address in a register. */
	if (cfa + !pc_at <= regs->value[sp] || (!pc_at && !walk->interrupted))
		return walk_stop(walk, STACK_BAD_FRAME);
	if (pc_at ? !walk_read(walk, cfa + pc_at, &pc)
		  : !walk_register(walk, walk->arch->link, &pc))
		return false;
	regs->known &= UINT64_C(1) << fp;
	if (fp_at && cfa + fp_at >= regs->value[sp]) {
		if (!walk_read(walk, cfa + fp_at, &regs->value[fp]))
			return false;
		regs->known = UINT64_C(1) << fp;
	} else if (fp_at && walk_peek_red_zone(walk, cfa + fp_at, &regs->value[fp])) {
		regs->known = UINT64_C(1) << fp;
	}
	walk_enter_caller(walk, pc, cfa);
	return true;
}

struct unwound_frame {
	const struct mapping *mapping; /* NULL for a sampled address that is in none */
	uint64_t runtime_addr;	       /* in a caller, the last byte of its call instruction */
	uint64_t cfa;		       /* the caller's stack pointer; 0 if it was not found */
};

enum {
	STACKS_PER_WORKER = 48 /* fewer would not repay waking a thread */
};
