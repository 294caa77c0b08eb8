/* Private to lib/file: encodes and decodes JIT symbols; see lib/profile/late_names.h. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/late_names.h"

/* Appends a section body with symbols from index `first` on. Returns the first that did not fit. */
size_t late_encode(struct buffer *out, const struct late_program *program, size_t first);

void late_decode(struct cursor *body, struct late_names *late, bool has_lines);
