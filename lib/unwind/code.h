/* Private to lib/unwind: an object's x86-64 instructions, and what its functions do when called. */
#pragma once

#include "lib/base/map.h"
#include "lib/object/object.h"
#include "lib/unwind/instruction.h"

/* Set the first group and leave the rest zero. All is worked out on demand, and kept. */
struct code {
	struct object *object; /* NULL for JIT code, of which `copy` has what is known */
	struct decoder *decoder;
	struct bytes copy;
	uint64_t copy_addr;

	struct map instructions; /* by ELF address, as are the next */
	struct map callees;
	VEC(uint64_t) entries; /* sorted */
	bool has_entries;
};

enum callee_kind {
	CALLEE_MAY_RETURN = 1,
	CALLEE_RETURNS, /* a way out was seen that depends on no other function */
	CALLEE_NEVER_RETURNS,
};

void code_release(struct code *code);

union instruction code_instruction(struct code *code, uint64_t elf_addr);

enum callee_kind code_callee(struct code *code, uint64_t entry_addr);

/*
 * For code without symbols: the `rank`th nearest address, at or before `elf_addr`, that other code
 * seems to call or to take as a pointer, or 0. These are only candidates for a function's entry.
 */
uint64_t code_entry_before(struct code *code, uint64_t elf_addr, size_t rank);

static inline uint64_t instruction_target(union instruction instruction, uint64_t elf_addr)
{
	return elf_addr + instruction.size + instruction.number;
}
