/* Frames of PHP code. lib/runtime/interpreter does all that is not particular to PHP. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

extern const struct runtime_ops php_runtime;
extern const struct interpreter php_interpreter;
extern const struct walker php_walker;
