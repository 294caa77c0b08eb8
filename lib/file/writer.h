/* The sink that writes prof.data. */
#pragma once

#include "lib/profile/profile.h"

struct writer;

/* Writes the head at once. `fd` stays the caller's, and `profile` must outlive the writer. */
struct error *writer_open(int fd, struct profile *profile, struct writer **out);

struct sample_sink *writer_sink(struct writer *writer);

/* Writes the samples so far, what they refer to, and the profile's present status. */
struct error *writer_flush(struct writer *writer);

/* Whether the tables are large or old enough to be forgotten. */
bool writer_should_forget(const struct writer *writer);

/* Flushes, and then resets the profile's tables. No sample may be under way. */
struct error *writer_forget(struct writer *writer);

uint64_t writer_size(const struct writer *writer);

void writer_free(struct writer *writer);
DEFINE_DROP(writer, struct writer, writer_free)
