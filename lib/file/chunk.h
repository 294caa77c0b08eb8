/*
 * The framing of prof.data. After a short file header, the file is a series of chunks. Each has a
 * header with a magic number, a sequence number and a CRC-32, and a zstd-compressed payload. After
 * damage, the reader scans byte by byte for the next chunk whose checksum is valid. Sequence
 * numbers reveal chunks that are missing or repeated, or that belong to an appended recording.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/file/format.h"
#include "lib/file/series.h"
#include "lib/file/stream.h"

#include <zstd.h>

struct chunk_writer {
	int fd;
	struct series *series; /* if not NULL, it is asked to make room on a full disk */
	uint64_t written;
	uint32_t sequence;
	uint16_t epoch; /* how many CHUNK_FORGET chunks (table resets) have been written */
	ZSTD_CCtx *zstd;
	struct buffer packed;
};

/* `fd` stays the caller's. */
static inline struct chunk_writer chunk_writer_of(int fd)
{
	return (struct chunk_writer){ .fd = fd };
}

/* The first call writes the file's header too. */
struct error *chunk_write(struct chunk_writer *writer, enum chunk_kind kind, struct bytes payload);
void chunk_writer_release(struct chunk_writer *writer);

struct chunk {
	uint16_t kind; /* 0 at the end of the file */
	uint16_t epoch;
	struct bytes payload; /* valid until the next chunk is read */
	uint32_t sequence, checksum;
};

struct chunk_reader {
	struct stream *in;
	int fd;
	struct stream own;
	uint16_t only_kind; /* if set, the payloads of other kinds are left empty */
	uint32_t next_sequence;
	/* Maps each sequence number read so far to its chunk's checksum + 1. */
	struct map checksums; /* + 1, by sequence number, of the chunks that have been read */
	uint64_t repeated_chunks;
	/*
	 * Chunks of another recording: from the first one that reuses a sequence number with other
	 * contents.
	 */
	uint64_t foreign_chunks;
	bool header_is_damaged;
	uint64_t tried_bytes; /* the total size claimed by chunk headers that proved invalid */
	uint64_t skipped_bytes;
	uint64_t missing_chunks;
	uint64_t trailing_bytes; /* after the last whole chunk */
	ZSTD_DCtx *zstd;
	struct buffer unpacked;
};

/* Reads from the caller's stream. */
static inline struct chunk_reader chunk_reader_of(struct stream *in)
{
	return (struct chunk_reader){ .in = in };
}

/* Reads `fd`, which stays the caller's, through a stream of its own. */
static inline struct chunk_reader chunk_reader_of_fd(int fd)
{
	return (struct chunk_reader){ .fd = fd };
}

struct error *chunk_reader_start(struct chunk_reader *reader);

/* Reads the next valid chunk. Skips, and counts, damaged bytes and repeated sequence numbers. */
struct error *chunk_read(struct chunk_reader *reader, struct chunk *out);
void chunk_reader_release(struct chunk_reader *reader);
