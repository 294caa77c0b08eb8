/* The folder that holds the marker cache and the build-ID cache. */
#pragma once

#include "lib/base/vec.h"

/* This user's cache folder. The caller frees it. */
char *cache_folder(void);

/* Appends other cache folders to read: /var/cache/prof or, under sudo, the invoking user's. */
void cache_other_folders(string_vec *folders);
