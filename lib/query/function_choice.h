/* Finds the function that a user means by a name, or by a part of one. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/symbol/symbolizer.h"

/* Whether `name` is `wanted`, with or without its parameters. */
bool function_is_named(const char *name, const char *wanted);

/*
 * Sets `*out` to a name that function_is_named() finds among the sampled functions: `wanted`
 * itself, or else the one name that contains it. The caller frees it.
 */
struct error *function_choose(struct symbolizer *symbolizer, const struct aggregate *aggregate,
			      const char *wanted, char **out);
