/* The framing of prof.data: checksummed, compressed chunks, and finding them again after damage. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/file/format.h"
#include "lib/file/stream.h"

#include <zstd.h>

/* Set `fd` and leave the rest zero. */
struct chunk_writer {
	int fd;
	uint64_t written;
	uint32_t sequence;
	uint16_t epoch; /* how many forget chunks there have been */
	ZSTD_CCtx *zstd;
	struct buffer packed;
};

/* The first call writes the file's header too. */
struct error *chunk_write(struct chunk_writer *writer, enum chunk_kind kind, struct bytes payload);
void chunk_writer_release(struct chunk_writer *writer);

struct chunk {
	uint16_t kind; /* 0 at the end of the file */
	uint16_t epoch;
	struct bytes payload; /* valid until the next chunk is read */
	uint32_t sequence, checksum;
};

/* Set `in` to share a stream, or else `fd`, and leave the rest zero. */
struct chunk_reader {
	struct stream *in;
	int fd;
	struct stream own;
	uint16_t only_kind; /* if set, the payloads of other kinds are left empty */
	uint32_t next_sequence;
	struct map checksums; /* + 1, by sequence number, of the chunks that have been read */
	uint64_t repeated_chunks;
	uint64_t foreign_chunks; /* they have the number of an earlier chunk, but other contents */
	bool header_is_damaged;
	uint64_t tried_bytes; /* the sizes of all that looked like a chunk and was none */
	uint64_t skipped_bytes;
	uint64_t missing_chunks;
	uint64_t trailing_bytes; /* after the last whole chunk */
	ZSTD_DCtx *zstd;
	struct buffer unpacked;
};

struct error *chunk_reader_start(struct chunk_reader *reader);

/* Skips damage and chunks whose sequence number has come before, and counts both. */
struct error *chunk_read(struct chunk_reader *reader, struct chunk *out);
void chunk_reader_release(struct chunk_reader *reader);
