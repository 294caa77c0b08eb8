/* Word wrapping, for the help and the browser. */
#pragma once

#include "lib/base/vec.h"

/* Appends `text` to `lines`, escaped and broken at spaces into at most `width` columns each. */
void wrap_text(string_vec *lines, const char *text, int width);
