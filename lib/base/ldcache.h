/* Lists the libraries in the dynamic loader's cache, ld.so.cache. */
#pragma once

#include "lib/base/vec.h"

/* Appends the paths that `ldconfig --print-cache` lists. False if it cannot be run. */
bool ldcache_list(string_vec *paths);
