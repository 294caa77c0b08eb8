/* Demanglers that libiberty lacks. Each returns false, appending nothing, for other manglings. */
#pragma once

#include "lib/base/buffer.h"

/* Turns camlWork__outer_152, or camlWork.outer_152 from OCaml 5.1, into Work.outer. */
bool demangle_ocaml(struct buffer *out, const char *name);

/* Turns gfortran's __solver_MOD_update into solver::update, as gdb does. */
bool demangle_fortran(struct buffer *out, const char *name);

/* Turns a JVMTI agent's Ljava/lang/String;charAt(I)C into java.lang.String.charAt(int). */
bool demangle_java(struct buffer *out, const char *name);
