#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/analysis/allocators/search.h"

/* The end of a symbol's name that every build exports. */
#define TCMALLOC_MARK "FLAGS_tcmalloc_sample_parameterE"

/* Fills in `out` and returns true, if the file has gperftools' tcmalloc. */
bool tcmalloc_examine(struct heap_sampler *out, const struct sampler_search *s);
