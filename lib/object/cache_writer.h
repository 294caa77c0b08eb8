/*
 * Chooses the files that a recording will need later, and copies them to the build-ID cache. A
 * separate thread does the copying, because a large file would stall sample processing for seconds.
 * Failures are silent: a missing copy matters only once the file is rebuilt, and the report then
 * says what is missing.
 */
#pragma once

#include "lib/object/object.h"

/* With `unwinds_later` (--unwind later), every file is copied, since its CFI will be needed. */
struct cache_writer *cache_writer_new(bool unwinds_later);

/* Waits for the queued copies to finish. Call it before freeing the objects that were added. */
void cache_writer_free(struct cache_writer *writer);

/* Call this for each new address or mapping in `object` that the recording refers to. */
void cache_writer_add(struct cache_writer *writer, struct object *object);

/* Sets `is_used` in the objects that have yet to be copied. */
void cache_writer_mark_used(struct cache_writer *writer);
