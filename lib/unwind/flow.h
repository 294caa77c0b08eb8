/* Private to lib/unwind: unwind rules for code without CFI, from its instructions. */
#pragma once

#include "lib/unwind/code.h"
#include "lib/unwind/walk.h"

/*
 * The rule for a frame at the ELF address `pc`, which is a return address unless `interrupted`.
 * Its kind is RULE_FROM_SP, RULE_FROM_FP, RULE_OUTERMOST, or RULE_NO_CFI if nothing was proved.
 */
union rule flow_derive_rule(struct code *code, uint64_t pc, bool interrupted);

/* As flow_derive_rule(), for code whose function boundaries are unknown, such as generated code. */
union rule flow_derive_rule_to_returns(struct code *code, uint64_t pc, bool interrupted);

/* The two functions above are for x86-64. This one needs the function to have a symbol. */
union rule flow_derive_arm64_rule(struct code *code, uint64_t pc, bool interrupted);
