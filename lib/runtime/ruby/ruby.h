/* Frames of Ruby code. lib/runtime/interpreter does all that is not particular to Ruby. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

extern const struct runtime_ops ruby_runtime;
extern const struct interpreter ruby_interpreter;
extern const struct walker ruby_walker;
