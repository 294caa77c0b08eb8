/* Names an address in an object as NAME or NAME+0xOFFSET, by the function or variable there. */
#pragma once

#include "lib/object/object.h"

/* Appends the demangled name. Returns false, and appends nothing, if no symbol covers it. */
bool address_name_add(struct buffer *out, struct object *object, uint64_t elf_addr);
