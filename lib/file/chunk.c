#include "lib/file/chunk.h"

#include "lib/base/io.h"

#include <zlib.h>

enum {
	CHECKED_HEADER_SIZE = CHUNK_HEADER_SIZE - 4,
	/*
	 * Small chunks hold tables and samples, and are worth compressing harder. Large ones mostly
	 * hold stack copies.
	 */
	LARGE_CHUNK = 1 << 20,
	SMALL_CHUNK_LEVEL = 3,
	LARGE_CHUNK_LEVEL = 1,
	/* The limit on tried_bytes, in addition to the bytes read so far. */
	MAX_TRIED_BYTES = 4 * LARGEST_CHUNK,
};

static uint32_t checksum(const uint8_t *chunk, size_t stored_size)
{
	return crc32_z(crc32_z(0, chunk, CHECKED_HEADER_SIZE), chunk + CHUNK_HEADER_SIZE,
		       stored_size);
}

struct error *chunk_write(struct chunk_writer *w, enum chunk_kind kind, struct bytes payload)
{
	struct buffer *out = &w->packed;
	size_t bound = ZSTD_compressBound(payload.size);

	if (bound > LARGEST_CHUNK)
		return error_new(ERROR_FAILED,
				 "a chunk of %zu bytes is more than the format allows",
				 payload.size);
	out->size = 0;
	if (!w->written) {
		buffer_add_text(out, FILE_MAGIC);
		buffer_add_uint(out, FORMAT_VERSION, 4);
		buffer_add_uint(out, FORMAT_VERSION - 1, 4);
	}
	w->zstd = w->zstd ?: ZSTD_createCCtx();
	w->epoch += kind == CHUNK_FORGET;

	uint8_t *chunk = buffer_reserve(out, CHUNK_HEADER_SIZE + bound);
	size_t stored = ZSTD_compressCCtx(
		w->zstd, chunk + CHUNK_HEADER_SIZE, bound, payload.data, payload.size,
		payload.size < LARGE_CHUNK ? SMALL_CHUNK_LEVEL : LARGE_CHUNK_LEVEL);

	if (ZSTD_isError(stored))
		return error_new(ERROR_FAILED, "cannot compress: %s", ZSTD_getErrorName(stored));
	buffer_add_text(out, CHUNK_MAGIC);
	buffer_add_uint(out, kind, 2);
	buffer_add_uint(out, w->epoch, 2);
	buffer_add_uint(out, w->sequence++, 4);
	buffer_add_uint(out, stored, 4);
	buffer_add_uint(out, payload.size, 4);
	buffer_add_uint(out, checksum(chunk, stored), 4);
	out->size += stored;
	while (!io_write(w->fd, buffer_bytes(out))) {
		int errnum = errno;

		if (!w->series || !io_is_full(errnum) || !series_make_room(w->series) ||
		    lseek(w->fd, (off_t)w->written, SEEK_SET) < 0)
			return error_from_errno(errnum, "writing failed");
	}
	w->written += out->size;
	return NULL;
}

void chunk_writer_release(struct chunk_writer *w)
{
	ZSTD_freeCCtx(w->zstd);
	buffer_release(&w->packed);
}

struct error *chunk_reader_start(struct chunk_reader *r)
{
	r->own = stream_of_fd(r->fd);
	r->in = r->in ?: &r->own;
	TRY(stream_fill(r->in, FILE_HEADER_SIZE + strlen(CHUNK_MAGIC)));

	struct cursor c = cursor_of(stream_unread(r->in));
	struct bytes magic = cursor_bytes(&c, strlen(FILE_MAGIC));
	uint32_t version = cursor_u32(&c), second_word = cursor_u32(&c) + 1;
	struct cursor rest = c;
	bool has_magic = bytes_equal(magic, bytes_of(FILE_MAGIC));
	bool has_chunk =
		bytes_equal(cursor_bytes(&rest, strlen(CHUNK_MAGIC)), bytes_of(CHUNK_MAGIC));

	/* The version is stored twice, so that damage to it is not mistaken for a newer format. */
	r->header_is_damaged = has_chunk && (!has_magic || version != second_word);
	if (r->header_is_damaged)
		version = MIN(version ?: second_word, second_word ?: version);
	if (!stream_unread(r->in).size)
		return error_new(ERROR_CORRUPT, "it is empty; make a recording with 'prof record'");
	if ((!has_magic && !r->header_is_damaged) || c.overrun || !version)
		return error_new(
			ERROR_CORRUPT,
			"it is not a prof recording or a perf.data file; make one with 'prof record'");
	if (version > FORMAT_VERSION)
		return error_new(
			ERROR_CORRUPT,
			"it has format version %u, and this prof reads up to %d; use a newer prof",
			version, FORMAT_VERSION);
	r->in->position += FILE_HEADER_SIZE;
	return NULL;
}

/* If a complete, valid chunk starts at the current position, sets `out` and moves past it. */
static struct error *try_chunk(struct chunk_reader *r, struct chunk *out)
{
	struct cursor c = cursor_of(stream_unread(r->in));
	bool has_magic = bytes_equal(cursor_bytes(&c, strlen(CHUNK_MAGIC)), bytes_of(CHUNK_MAGIC));
	uint16_t kind = cursor_u16(&c), epoch = cursor_u16(&c);
	uint32_t sequence = cursor_u32(&c), stored = cursor_u32(&c), size = cursor_u32(&c),
		 sum = cursor_u32(&c);

	if (!has_magic || !kind || stored > LARGEST_CHUNK || size > LARGEST_CHUNK)
		return NULL;
	/*
	 * Rejecting a header costs a checksum over the size that it claims. Limit the total, or a
	 * crafted file could take quadratic time.
	 */
	if (r->tried_bytes > MAX_TRIED_BYTES + stream_offset(r->in))
		return error_new(
			ERROR_CORRUPT,
			"it has too many invalid chunk headers, more than accidental damage can cause; record again");
	r->tried_bytes += stored;
	TRY(stream_fill(r->in, CHUNK_HEADER_SIZE + stored));

	const uint8_t *chunk = stream_unread(r->in).data;

	if (stream_unread(r->in).size < CHUNK_HEADER_SIZE + stored ||
	    checksum(chunk, stored) != sum)
		return NULL;
	r->tried_bytes += size;
	r->zstd = r->zstd ?: ZSTD_createDCtx();
	r->unpacked.size = 0;
	/* Do not decompress an unknown kind of chunk: it may use another compression. */
	if (r->only_kind ? kind == r->only_kind : kind <= CHUNK_FORGET) {
		if (ZSTD_decompressDCtx(r->zstd, buffer_reserve(&r->unpacked, size), size,
					chunk + CHUNK_HEADER_SIZE, stored) != size)
			return NULL;
		r->unpacked.size = size;
	}
	*out = (struct chunk){ kind, epoch, buffer_bytes(&r->unpacked), sequence, sum };
	r->tried_bytes -= (uint64_t)stored + size;
	r->in->position += CHUNK_HEADER_SIZE + stored;
	return NULL;
}

/* False for a chunk that must not be read, because its samples would be counted twice. */
static bool follow_sequence(struct chunk_reader *r, const struct chunk *chunk)
{
	uint64_t earlier = map_get(&r->checksums, chunk->sequence);

	if (earlier == chunk->checksum + UINT64_C(1)) {
		r->repeated_chunks++;
		return false;
	}
	/* Once an appended recording starts, skip the rest: its ids refer to other tables. */
	if (earlier || r->foreign_chunks) {
		r->foreign_chunks++;
		return false;
	}
	map_put(&r->checksums, chunk->sequence, chunk->checksum + UINT64_C(1));
	r->missing_chunks += chunk->sequence - MIN(chunk->sequence, r->next_sequence);
	r->next_sequence = MAX(r->next_sequence, chunk->sequence + 1);
	return true;
}

static struct error *find_chunk(struct chunk_reader *r, struct chunk *out)
{
	*out = (struct chunk){ 0 };
	for (uint64_t passed = 0;; passed++, r->in->position++) {
		TRY(stream_fill(r->in, CHUNK_HEADER_SIZE));
		if (stream_unread(r->in).size < CHUNK_HEADER_SIZE) {
			r->trailing_bytes = passed + stream_unread(r->in).size;
			return NULL;
		}
		TRY(try_chunk(r, out));
		if (out->kind) {
			r->skipped_bytes += passed;
			return NULL;
		}
	}
}

struct error *chunk_read(struct chunk_reader *r, struct chunk *out)
{
	do {
		TRY(find_chunk(r, out));
	} while (out->kind && !follow_sequence(r, out));
	return NULL;
}

void chunk_reader_release(struct chunk_reader *r)
{
	map_release(&r->checksums);
	ZSTD_freeDCtx(r->zstd);
	stream_release(&r->own);
	buffer_release(&r->unpacked);
}
