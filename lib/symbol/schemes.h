/* The manglings that libiberty lacks. Each appends nothing and is false if the name is not its. */
#pragma once

#include "lib/base/buffer.h"

/* camlWork__outer_152, or from OCaml 5.1 camlWork.outer_152, is Work.outer. */
bool demangle_ocaml(struct buffer *out, const char *name);

/* gfortran's __solver_MOD_step is solver::step, as gdb shows it. */
bool demangle_fortran(struct buffer *out, const char *name);

/* A JVMTI agent's Ljava/lang/String;charAt(I)C is java.lang.String.charAt(int). */
bool demangle_java(struct buffer *out, const char *name);
