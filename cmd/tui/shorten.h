/* Abbreviates long C++ and Rust names. */
#pragma once

#include "lib/base/buffer.h"

/*
 * Appends the escaped `name` in at most `width` columns. Template arguments and parameters are
 * dropped first, innermost first, and then the outer scopes, so that the function's own name stays.
 */
void shorten_name(struct buffer *out, const char *name, size_t width);
