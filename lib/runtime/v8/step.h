/*
 * Steps out of V8's frames on x86-64. Every frame has a frame record. The word below it is a small
 * number in a stub's frame. In a function's frame it is the context, and the closure comes next.
 */
#pragma once

#include "lib/runtime/v8/heap.h"

/* For generated code, in anonymous memory. */
enum step_result v8_step(struct vm *vm, struct walk *walk);

/* For V8's builtins, which are in its file. `vm` is NULL if the process cannot be read. */
bool v8_step_builtin(struct vm *vm, struct walk *walk, uint32_t frameless_size);

void v8_add_leaf(struct vm *vm, const struct mapping *mapping, uint64_t pc);
