#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/analysis/allocators/search.h"

/* The end of a symbol's name that every build exports. */
#define JEMALLOC_MARK "mallctlnametomib"

/* Fills in `out` and returns true, if the file has jemalloc. */
bool jemalloc_examine(struct heap_sampler *out, const struct sampler_search *s);
