#pragma once

#include "lib/object/object.h"

/* Whether code in the allocator's file is the allocator's, and not a program's that contains it. */
bool sampler_owns_code(struct object *object, uint64_t elf_addr);
