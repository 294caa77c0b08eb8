/* Long C++ and Rust names in little room. */
#pragma once

#include "lib/base/buffer.h"

/*
 * Appends escaped `name` in at most `width` columns. What is in brackets goes first, the most
 * deeply nested before the rest, and then the outer scopes, so that the function's own name stays.
 */
void shorten_name(struct buffer *out, const char *name, size_t width);
