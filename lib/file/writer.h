/*
 * The sample sink that writes prof.data. Each flush writes a chunk with the new table entries and
 * the samples that use them. To bound memory in a long recording, the caller resets the tables from
 * time to time with writer_forget(), and a CHUNK_FORGET tells readers that ids start again.
 */
#pragma once

#include "lib/file/series.h"
#include "lib/profile/profile.h"

struct writer;

/* Writes the head chunk at once. `fd` stays the caller's, and `profile` must outlive the writer. */
struct error *writer_open(int fd, struct profile *profile, struct writer **out);

struct writer_options {
	int fd;
	struct profile *profile;	 /* gives the tables, late names and notes */
	const struct profile *described; /* gives the rest, which may be that of a piece */
	struct series *series;		 /* that the file belongs to, or NULL */
};

struct error *writer_open_with(const struct writer_options *options, struct writer **out);

struct sample_sink *writer_sink(struct writer *writer);

/* Writes the samples so far, what they refer to, and the profile's present status. */
struct error *writer_flush(struct writer *writer);

/* Whether the tables are so large or old that it is time to call writer_forget(). */
bool writer_should_forget(const struct writer *writer);

/*
 * Flushes, and then resets the profile's tables. Do not call it while a sample is being processed.
 */
struct error *writer_forget(struct writer *writer);

uint64_t writer_size(const struct writer *writer);

void writer_free(struct writer *writer);
DEFINE_DROP(writer, struct writer, writer_free)
