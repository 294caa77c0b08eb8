/* Tells a program's own code from the libraries through which every program waits and allocates. */
#pragma once

#include <stdbool.h>

/* `path` is that of a library, or of a managed frame's source file. */
bool module_is_of_system(const char *path);

/* For a language's standard library that is linked in or inlined. `name` is demangled. */
bool function_is_of_system(const char *name, const char *source_path);
