/* Python keeps a string that is not ASCII as an array of 1, 2 or 4 bytes for each character. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/runtime/interpreter/abi.h"

/* Appends such a text as UTF-8. With a `width` of 0, it appends the bytes as they are. */
void wide_text_to_utf8(struct buffer *out, struct bytes text, unsigned int width);

/* The size and hash that a walker would find for a string with this UTF-8 text. */
struct wanted_name wide_text_wanted(struct bytes utf8);
