/* Private to lib/unwind: the state of one walk up a stack, and what each CPU must provide. */
#pragma once

#include "lib/unwind/unwind.h"

enum {
	MOST_REGISTERS = 33
};

/* By DWARF number. */
struct registers {
	uint64_t value[MOST_REGISTERS];
	uint64_t known; /* a bit for each */
};

struct walk {
	const struct arch *arch;
	const struct space *space;
	struct bytes stack;
	uint64_t stack_addr;
	bool stack_full;

	struct registers regs;
	uint64_t pc;
	bool interrupted;	       /* `pc` is about to run, rather than a return address */
	const struct mapping *mapping; /* of the current frame */

	bool careful;	     /* restore every register, not just the stack and frame pointers */
	bool lacks_register; /* a rule wanted one that was not restored */
	enum stack_end end;  /* set by a step that returns false */
};

enum rule_kind {
	RULE_FROM_SP = 1, /* cfa = sp + offset */
	RULE_FROM_FP,	  /* cfa = fp + offset */
	RULE_GENERAL,	  /* `offset` is the index of a full CFI row */
	RULE_OUTERMOST,
	RULE_PLT,	    /* a stub without CFI */
	RULE_FRAME_POINTER, /* no CFI, but the function is seen to keep a frame pointer */
	RULE_UNKNOWN_CODE,  /* no CFI, and no way to see whether it does */
	RULE_FRAMELESS,	    /* no CFI, and it is seen not to */
	RULE_NO_FILE,
};

/* In the first two kinds: pc = [cfa + pc_at], fp = [cfa + fp_at] unless fp_at is 0, sp = cfa. */
union rule {
	uint64_t bits; /* never 0 */
	struct {
		unsigned int kind : 8;
		int offset : 24;
		int16_t pc_at;
		int16_t fp_at;
	};
};

struct arch {
	uint16_t machine;
	uint8_t sp, fp, register_count;
	uint64_t callee_saved; /* a bit for each */
	uint64_t sample_mask;
	uint8_t sample_pc;	      /* the kernel's number for it */
	const uint8_t *dwarf_numbers; /* by the kernel's number; NO_REGISTER if there is none */
	size_t sample_register_count;

	/* Whether code that runs from the start of a function sets up a frame pointer. */
	bool (*sets_frame_pointer)(struct bytes code);

	/* Steps out of a frame that has no CFI. */
	bool (*step_without_cfi)(struct walk *walk, enum rule_kind kind);
};

enum {
	NO_REGISTER = 0xff
};

extern const struct arch arch_x86_64;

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

/* Reads a word of the stack, or stops the walk. */
static inline bool walk_read(struct walk *walk, uint64_t addr, uint64_t *out)
{
	if (!walk_has(walk, addr, sizeof(*out))) {
		walk_stop_outside(walk, addr);
		return false;
	}
	*out = load_u64((const char *)walk->stack.data + (addr - walk->stack_addr));
	return true;
}

static inline bool walk_knows(const struct walk *walk, uint64_t number)
{
	return number < MOST_REGISTERS && (walk->regs.known >> number & 1);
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

/*
 * Moves to the caller by a rule of the first two kinds whose CFA is known. Afterwards only the
 * stack and frame pointers are.
 */
static inline bool walk_return(struct walk *walk, uint64_t cfa, int pc_at, int fp_at)
{
	unsigned int sp = walk->arch->sp, fp = walk->arch->fp;
	struct registers *regs = &walk->regs;

	if (cfa <= regs->value[sp])
		return walk_stop(walk, STACK_BAD_FRAME);
	if (!walk_read(walk, cfa + pc_at, &walk->pc))
		return false;
	regs->known &= UINT64_C(1) << fp;
	/* In an epilogue, CFI still names the slot that the register has been popped from. */
	if (fp_at && cfa + fp_at >= regs->value[sp]) {
		if (!walk_read(walk, cfa + fp_at, &regs->value[fp]))
			return false;
		regs->known = UINT64_C(1) << fp;
	}
	registers_set(regs, sp, cfa);
	walk->interrupted = false;
	return true;
}
