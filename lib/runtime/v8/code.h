/*
 * The machine code that V8 generates. Its instructions follow the header of an InstructionStream,
 * which refers to a Code object with the tables that describe them.
 */
#pragma once

#include "lib/runtime/v8/site.h"

/*
 * `pc` is a return address unless `interrupted`, and `closure` is the frame's, or 0. NULL if the
 * address is not in code of V8's heap.
 */
struct v8_site *v8_site(struct v8 *v8, const struct mapping *mapping, uint64_t pc, bool interrupted,
			uint64_t closure);

/* Reads the code again. False if it is gone. */
bool v8_check_code(struct v8 *v8, struct v8_code *code);

bool v8_is_baseline_of(struct v8 *v8, const struct v8_code *code, uint64_t bytecode);

/* The line of an address in the baseline code of that bytecode. */
uint32_t v8_baseline_line(struct v8 *v8, struct v8_site *site, uint64_t pc,
			  struct v8_bytecode *bytecode);
