/*
 * Which functions an address in optimised code runs. Turbofan records a source position, with the
 * chain of inlined calls, for its instructions. Maglev in Node 24 does not. There the chain comes
 * from the deoptimization data, which describes the interpreter's frames at each call and check.
 */
#pragma once

#include "lib/runtime/v8/site.h"

/* Reads the code's function and inlined functions. False if the function cannot be read. */
bool v8_read_optimized(struct v8 *v8, struct v8_code *code);

/* Sets the site's frames. `pc` is a return address unless `interrupted`. */
void v8_describe_optimized(struct v8 *v8, struct v8_site *site, uint64_t pc, bool interrupted);
