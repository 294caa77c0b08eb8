/* Private to lib/unwind: frames of Go code. */
#pragma once

#include "lib/unwind/walk.h"

/* The rule for an address, if the object's Go table has it. */
bool go_find_rule(struct object *object, uint64_t elf_addr, union rule *out);

/* Moves to the caller by a rule of the kind RULE_GO. */
bool go_step(struct walk *walk, union rule rule);
