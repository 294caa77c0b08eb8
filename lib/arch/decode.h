/* Decodes an instruction of any supported CPU, and evaluates the conditions of jumps. */
#pragma once

#include "lib/arch/insn.h"

#include <elf.h>

/*
 * Decodes the instruction that `code` starts with, and which is at `addr`. `machine` is EM_X86_64
 * or EM_AARCH64. `history` is read and updated, and may be NULL. Any thread may call this.
 */
struct insn insn_decode(uint16_t machine, struct bytes code, uint64_t addr,
			struct insn_history *history);

/* `tested` is the fetched value that the instruction names, and `runtime_addr` is the jump's. */
bool jump_is_taken(const struct jump_test *test, uint64_t tested, uint64_t runtime_addr);
