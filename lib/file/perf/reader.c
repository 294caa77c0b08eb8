#include "lib/file/perf/reader.h"

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	UNPACK_SIZE = 256 << 10,
	HIGHEST_TYPE = 255, /* far above any real type; a higher one means damage */
	SHORTEST_HEAD = 1 << 10,
	SMALLEST_HOLE = 16 << 10,
	TAIL_SIZE = 512,
	TAIL_AND_NEXT_HEAD = 12 << 10,
};

static struct perf_event_header header_of(struct bytes bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes.data, sizeof(header));
	return header;
}

/* The record that `bytes` start with; empty if they do not hold all of it. */
static struct bytes first_record(struct perf_reader *reader, struct bytes bytes)
{
	if (bytes.size < HEADER_SIZE)
		return (struct bytes){ 0 };

	struct perf_event_header header = header_of(bytes);

	if (header.size < HEADER_SIZE || !header.type || header.type > HIGHEST_TYPE) {
		reader->ended = reader->is_damaged = true;
		return (struct bytes){ 0 };
	}
	return (struct bytes){ bytes.data, header.size <= bytes.size ? header.size : 0 };
}

static struct bytes unpacked_rest(const struct perf_reader *reader)
{
	return (struct bytes){ (const char *)buffer_bytes(&reader->unpacked).data +
				       reader->unpacked_at,
			       reader->unpacked.size - reader->unpacked_at };
}

/* Decompresses at most UNPACK_SIZE more bytes, since one record can expand to gigabytes. */
static void unpack_more(struct perf_reader *reader)
{
	struct bytes rest = unpacked_rest(reader);

	if (reader->unpacked_at)
		memmove(reader->unpacked.data, rest.data, rest.size);
	reader->unpacked.size = rest.size;
	reader->unpacked_at = 0;
	reader->zstd = reader->zstd ?: ZSTD_createDCtx();

	ZSTD_outBuffer out = { buffer_reserve(&reader->unpacked, UNPACK_SIZE), UNPACK_SIZE, 0 };

	if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &reader->packed)))
		reader->ended = reader->is_damaged = true;
	reader->unpacked.size += out.pos;
	reader->may_have_output = reader->packed.pos < reader->packed.size || out.pos == out.size;
}

static bool should_read_sparsely(const struct perf_reader *reader)
{
	struct bytes head = stream_unread(reader->in);

	if (!reader->in->seekable || head.size < SHORTEST_HEAD)
		return false;

	struct perf_event_header header = header_of(head);

	return header.type == PERF_RECORD_SAMPLE && header.size >= head.size + SMALLEST_HOLE &&
	       stream_offset(reader->in) + header.size <= MIN(reader->end, reader->in->size);
}

/* Reads only the start and the end of a large sample. See the top of reader.h. */
static struct error *read_ends(struct perf_reader *reader, struct bytes *out)
{
	struct stream *in = reader->in;
	struct bytes head = stream_unread(in);
	size_t size = header_of(head).size;

	reader->sparse_offset = stream_offset(in);
	reader->hole_start = head.size;
	memcpy(buffer_reserve(&reader->sparse, size), head.data, head.size);
	reader->sparse.size = size - TAIL_SIZE;
	stream_skip_to(in, reader->sparse_offset + reader->sparse.size,
		       reader->was_deep ? TAIL_SIZE + 2 * SHORTEST_HEAD : TAIL_AND_NEXT_HEAD);
	TRY(stream_take(in, TAIL_SIZE, &reader->sparse));
	reader->ended = reader->is_cut = reader->sparse.size < size;
	*out = (struct bytes){ reader->sparse.data, reader->ended ? 0 : size };
	return NULL;
}

static struct error *fill_hole(struct perf_reader *reader, size_t end)
{
	size_t start = reader->hole_start;

	return end > start ? stream_read_at(reader->in, reader->sparse_offset + start,
					    reader->sparse.data + start, end - start)
			   : NULL;
}

/*
 * If the hole lies entirely within the sample's stack dump, all other fields have been read:
 * returns the dump's offset in the record. Otherwise returns 0.
 */
static size_t stack_over_hole(const struct perf_reader *reader, const struct record_sample *sample)
{
	const uint8_t *stack = sample->stack.data;
	size_t start = stack ? stack - reader->sparse.data : 0;

	return start && start <= reader->hole_start &&
			       start + load_u64(stack - sizeof(uint64_t)) >=
				       reader->sparse.size - TAIL_SIZE
		       ? start
		       : 0;
}

struct error *perf_reader_decode(struct perf_reader *reader, struct bytes bytes,
				 const struct record_layout *layout, struct record *out)
{
	reader->stack_left = 0;
	if (!reader->sparse.size)
		return record_decode(bytes, layout, out);

	SCOPED(drop_error) struct error *err = record_decode(bytes, layout, out);
	size_t start = err ? 0 : stack_over_hole(reader, &out->sample);

	if (start) {
		size_t end = start + out->sample.stack.size;

		reader->was_deep = end > TAIL_AND_NEXT_HEAD;
		reader->stack_left = end - MIN(end, reader->hole_start);
		return NULL;
	}
	TRY(fill_hole(reader, bytes.size));
	return record_decode(bytes, layout, out);
}

struct error *perf_reader_finish_stack(const struct perf_reader *reader, struct bytes copy)
{
	return stream_read_at(reader->in, reader->sparse_offset + reader->hole_start,
			      (char *)copy.data + copy.size - reader->stack_left,
			      reader->stack_left);
}

static struct error *read_plain(struct perf_reader *reader, struct bytes *out)
{
	struct stream *in = reader->in;

	TRY(stream_fill(in, HEADER_SIZE));
	if (should_read_sparsely(reader))
		return read_ends(reader, out);
	if (stream_unread(in).size >= HEADER_SIZE)
		TRY(stream_fill(in, header_of(stream_unread(in)).size));

	struct bytes rest = stream_unread(in);

	rest.size = MIN(rest.size, reader->end - MIN(reader->end, stream_offset(in)));
	*out = first_record(reader, rest);
	in->position += out->size;
	if (!out->size && !reader->ended) {
		reader->ended = true;
		reader->is_cut = rest.size || unpacked_rest(reader).size;
	}
	return NULL;
}

/* False if the record is not a compressed one. */
static bool start_unpacking(struct perf_reader *reader, struct bytes record)
{
	struct cursor c = cursor_of(record);
	uint32_t type = cursor_u64(&c);

	if (type != USER_RECORD_COMPRESSED && type != USER_RECORD_COMPRESSED2)
		return false;

	struct bytes packed =
		cursor_bytes(&c, type == USER_RECORD_COMPRESSED ? c.left : cursor_u64(&c));

	reader->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	reader->may_have_output = true;
	reader->ended = reader->is_damaged = c.overrun;
	return true;
}

struct error *perf_reader_next(struct perf_reader *reader, struct bytes *out)
{
	reader->sparse.size = 0;
	while (!reader->ended) {
		*out = first_record(reader, unpacked_rest(reader));
		reader->unpacked_at += out->size;
		if (out->size || reader->ended)
			return NULL;
		if (reader->may_have_output) {
			unpack_more(reader);
			continue;
		}
		TRY(read_plain(reader, out));
		if (!start_unpacking(reader, *out))
			return NULL;
	}
	*out = (struct bytes){ 0 };
	return NULL;
}

void perf_reader_release(struct perf_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	buffer_release(&reader->unpacked);
	buffer_release(&reader->sparse);
}
