/*
 * Private to lib/unwind: recognises the root frame of a makecontext stack or a fiber.
 *
 * The code that sets up such a stack stores a return address for the fiber's function by hand. That
 * address is null, or points to a trampoline that switches to another context or exits. Few
 * trampolines have CFI that marks them as outermost, and few have a symbol.
 */
#pragma once

#include "lib/unwind/code.h"
#include "lib/unwind/walk.h"

/* Whether the code at that ELF address cannot be the entry of a function, and never returns. */
bool fiber_is_trampoline(struct code *code, uint64_t elf_addr);
bool fiber_is_arm64_trampoline(const struct object *object, uint64_t elf_addr);

/* Whether `return_addr` is in a trampoline that calls its fiber's function through a pointer. */
bool fiber_is_called_by_trampoline(struct code *code, uint64_t return_addr);

/*
 * Whether `frame` is the root of a fiber because its return address is null. `caller` is the walk
 * after a step by the CFI, and `derived` is the rule that the frame's instructions give.
 */
bool fiber_has_null_return(const struct walk *frame, const struct walk *caller, union rule derived);
