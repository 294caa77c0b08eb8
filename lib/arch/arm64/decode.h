/* The arm64 decoder. Code that serves every CPU uses lib/arch/decode.h instead. */
#pragma once

#include "lib/arch/insn.h"

enum {
	ARM64_INSN_SIZE = 4
};

/* See insn_decode(). Nothing can be decoded if the Capstone library is not installed. */
struct insn arm64_decode(struct bytes code, uint64_t addr, struct insn_history *history);

/* Whether `code`, which is at `addr`, starts with a call. Sets *callee if the call is direct. */
bool arm64_is_call(struct bytes code, uint64_t addr, uint64_t *callee);

/* Whether any instruction of `code` is paciasp or pacibsp. */
bool arm64_signs_return_address(struct bytes code);

/* Whether a b.cond with that condition code is taken, given PSTATE. */
bool arm64_condition_holds(uint8_t condition, uint64_t flags);

/* Writes the instruction as text, or as ".inst 0x..." if Capstone does not know it. */
void arm64_spell(uint32_t word, uint64_t addr, char *out, size_t size);
