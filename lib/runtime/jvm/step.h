/*
 * Steps out of HotSpot's frames on x86-64. A compiled frame has a fixed size, and uses rbp for
 * anything, but saves the caller's below its return address. Every step must end at an address that
 * a call can return to; otherwise the stack stops.
 */
#pragma once

#include "lib/runtime/jvm/state.h"

enum step_result jvm_step(struct vm *vm, struct walk *walk);
void jvm_add_leaf(struct vm *vm, const struct mapping *mapping, uint64_t pc);
