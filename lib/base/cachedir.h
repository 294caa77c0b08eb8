/* The folder that holds the marker cache and the build-ID cache. */
#pragma once

#include "lib/base/vec.h"

/* This user's cache folder. The caller frees it. */
char *cache_folder(void);

/* Appends other folders worth reading: the system's, or that of the user behind sudo. */
void cache_other_folders(string_vec *folders);
