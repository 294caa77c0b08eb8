/*
 * Chooses the files that a recording will need later, and copies them to the build-ID cache. A
 * thread does the copying, because a large file would hold up the samples for seconds. A failure
 * costs nothing until the file is rebuilt, and the report then says what is missing.
 */
#pragma once

#include "lib/object/object.h"

/* With `unwinds_later`, every file's unwind tables are needed, whatever the cost. */
struct cache_writer *cache_writer_new(bool unwinds_later);

/* Waits for the copies that are under way. The objects must still exist. */
void cache_writer_free(struct cache_writer *writer);

/* To be called for each new address, or mapping, by which the recording refers to the object. */
void cache_writer_add(struct cache_writer *writer, struct object *object);
