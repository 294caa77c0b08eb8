/* CPython's three formats of line table. A position is a byte offset in the code's instructions. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

/* The code's `flags` are the N of Python 3.N. */
void python_decode_lines(const struct code_fields *code, line_table *out);
