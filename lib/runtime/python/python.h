/* Frames of Python code. lib/runtime/interpreter does all that is not particular to Python. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

extern const struct runtime_ops python_runtime;
extern const struct interpreter python_interpreter;
extern const struct walker python_walker;
