/* Readable forms of the symbols of C++, Rust, D, OCaml, Fortran, Ada and Java. */
#pragma once

#include "lib/base/buffer.h"

/* Appends the readable form of a symbol's name, or the name itself if it has no other. */
void demangle(struct buffer *out, const char *name);

/* The same for a symbol that is known to be Ada's. By its form alone, it could be one of C. */
void demangle_ada(struct buffer *out, const char *name);
bool symbol_may_be_ada(const char *name);

bool symbol_is_constructor_or_destructor(const char *name);

/* Demangles the name of a C++ type, as std::type_info holds it. */
void demangle_type(struct buffer *out, const char *name);

/* The length of a readable C++ name without its parameter list and what follows that. */
size_t name_without_parameters(const char *name);

/* The length of a readable name without marks such as .cold and [clone .isra.0]. */
size_t name_without_clone_marks(const char *name);

/* The length of a name without the suffix, such as " [parse.c:12]", that tells homonyms apart. */
size_t name_without_suffix(const char *name);
