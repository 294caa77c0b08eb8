/* Demangles symbols of C++, Rust, D, OCaml, Fortran, Ada and Java. */
#pragma once

#include "lib/base/buffer.h"

/* Appends the demangled name, or `name` itself if it is not mangled. */
void demangle(struct buffer *out, const char *name);

/* Like demangle(), for a symbol known to be Ada. By their form, Ada symbols could be C symbols. */
void demangle_ada(struct buffer *out, const char *name);
bool symbol_may_be_ada(const char *name);

bool symbol_is_constructor_or_destructor(const char *name);

/* Demangles the name of a C++ type, as std::type_info holds it. */
void demangle_type(struct buffer *out, const char *name);

/* The length of a demangled C++ name up to its parameter list. */
size_t name_without_parameters(const char *name);

/* The length of a demangled name without suffixes such as .cold and [clone .isra.0]. */
size_t name_without_clone_marks(const char *name);

/* The length of a name without the suffix that homonyms.h adds, such as " [parse.c:12]". */
size_t name_without_suffix(const char *name);
