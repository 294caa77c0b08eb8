/* Private to lib/file: late names as bytes, in both directions. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/late_names.h"

/* Appends the body of a section with symbols from `first` on. Returns where it stopped. */
size_t late_encode(struct buffer *out, const struct late_program *program, size_t first);

void late_decode(struct cursor *body, struct late_names *late);
