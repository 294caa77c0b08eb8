/* The x86-64 decoder. Code that serves every CPU uses lib/arch/decode.h instead. */
#pragma once

#include "lib/arch/insn.h"

/* See insn_decode(). */
struct insn x86_decode(struct bytes code, uint64_t addr, struct insn_history *history);

/* Whether `code` is exactly one call through a register or memory, without prefixes. */
bool x86_is_indirect_call(struct bytes code);

/* Whether a jcc with that condition code is taken, given RFLAGS. */
bool x86_condition_holds(uint8_t condition, uint64_t flags);
