/* Readable forms of C++ and Rust names. */
#pragma once

#include "lib/base/buffer.h"

/* Appends the readable form of a symbol's name, or the name itself if it has no other. */
void demangle(struct buffer *out, const char *name);

/* The same for the name of a C++ type, as std::type_info holds it. */
void demangle_type(struct buffer *out, const char *name);

/* The length of a readable C++ name without its parameter list and what follows that. */
size_t name_without_parameters(const char *name);
