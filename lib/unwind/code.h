/*
 * The instructions of an object or of a copy of memory, decoded on demand and cached, and what the
 * unwinder can tell from them about whether a function returns and where it starts. The functions
 * that look at instructions are for x86-64; arm64_flow.c shares only the cache.
 */
#pragma once

#include "lib/arch/insn.h"
#include "lib/base/map.h"
#include "lib/object/object.h"

/* The parts of a struct insn that unwinding needs, packed so that they fit in a map's value. */
union cached_insn {
	uint64_t bits;
	struct {
		uint8_t size;	/* never 0 */
		uint8_t flow;	/* enum flow, but never FLOW_SWITCH, which needs a history */
		uint8_t effect; /* enum frame_effect */
		bool is_direct : 1;
		bool continues : 1; /* insn_continues() */
		int32_t amount;	    /* the effect's; or if `is_direct`, the target minus the end */
	};
};

struct code {
	struct object *object; /* NULL for anonymous memory, of which `copy` holds a part */
	struct bytes copy;
	uint64_t copy_addr;

	struct map instructions; /* by address: union cached_insn or cached_arm64_insn */
	struct map callees;	 /* enum callee_kind, by the address of a function's entry */
	VEC(uint64_t) entries;	 /* sorted; see code_entry_before() */
	bool has_entries;
};

enum callee_kind {
	CALLEE_MAY_RETURN = 1,
	CALLEE_RETURNS, /* it reaches a ret, and no call was seen on the way there */
	CALLEE_NEVER_RETURNS,
};

/* Its addresses are ELF addresses. */
static inline struct code code_of_object(struct object *object)
{
	return (struct code){ .object = object };
}

/* Borrows `copy`, which was read from `runtime_addr`. Its addresses are run-time addresses. */
static inline struct code code_of_copy(struct bytes copy, uint64_t runtime_addr)
{
	return (struct code){ .copy = copy, .copy_addr = runtime_addr };
}

/* Drops everything that is cached. The code can still be used afterwards. */
void code_release(struct code *code);

union cached_insn code_insn(struct code *code, uint64_t addr);

enum callee_kind code_callee(struct code *code, uint64_t entry_addr);

/*
 * For code without symbols: the `rank`th nearest address, at or before `elf_addr`, that other code
 * seems to call or to take as a pointer, or 0. These are only candidates for a function's entry.
 */
uint64_t code_entry_before(struct code *code, uint64_t elf_addr, size_t rank);

/* The target of a direct jump or call that is at `addr`. */
static inline uint64_t cached_insn_target(union cached_insn insn, uint64_t addr)
{
	return addr + insn.size + insn.amount;
}
