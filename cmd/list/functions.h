/* prof list func: the functions that can be probed, with their parameters. */
#pragma once

#include "lib/capture/target.h"

/*
 * `pattern` is PATTERN or PATTERN@FILE. Without any file, the target's are searched, or else the
 * C library and the kernel.
 */
struct error *list_functions(const char *pattern, const char *file, const struct target *target,
			     bool as_json);
