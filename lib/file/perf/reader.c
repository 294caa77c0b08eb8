#include "lib/file/perf/lane.h"

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	UNPACK_STEP = 256 << 10,
	HIGHEST_TYPE = 255, /* far above any in use: what exceeds it is not a record */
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
static struct bytes first_record(struct perf_lane *lane, struct bytes bytes)
{
	if (bytes.size < HEADER_SIZE)
		return (struct bytes){ 0 };

	struct perf_event_header header = header_of(bytes);

	if (header.size < HEADER_SIZE || !header.type || header.type > HIGHEST_TYPE) {
		lane->ended = lane->is_damaged = true;
		return (struct bytes){ 0 };
	}
	return (struct bytes){ bytes.data, header.size <= bytes.size ? header.size : 0 };
}

static struct bytes unpacked_rest(const struct perf_lane *lane)
{
	return (struct bytes){ (const char *)buffer_bytes(&lane->unpacked).data + lane->unpacked_at,
			       lane->unpacked.size - lane->unpacked_at };
}

/* A step at a time, since one record can unpack to gigabytes. */
static void unpack_more(struct perf_lane *lane)
{
	struct bytes rest = unpacked_rest(lane);

	if (lane->unpacked_at)
		memmove(lane->unpacked.data, rest.data, rest.size);
	lane->unpacked.size = rest.size;
	lane->unpacked_at = 0;
	lane->zstd = lane->zstd ?: ZSTD_createDCtx();

	ZSTD_outBuffer out = { buffer_reserve(&lane->unpacked, UNPACK_STEP), UNPACK_STEP, 0 };

	if (ZSTD_isError(ZSTD_decompressStream(lane->zstd, &out, &lane->packed)))
		lane->ended = lane->is_damaged = true;
	lane->unpacked.size += out.pos;
	lane->may_have_output = lane->packed.pos < lane->packed.size || out.pos == out.size;
}

static bool is_worth_a_hole(const struct perf_lane *lane)
{
	struct bytes head = stream_unread(lane->in);

	if (!lane->in->seekable || head.size < SHORTEST_HEAD)
		return false;

	struct perf_event_header header = header_of(head);

	return header.type == PERF_RECORD_SAMPLE && header.size >= head.size + SMALLEST_HOLE &&
	       stream_offset(lane->in) + header.size <= MIN(lane->end, lane->in->size);
}

/*
 * A stack copy takes all the room that it was given, however little it fills, and says how much
 * only at its end. So the two ends of such a sample are read first.
 */
static struct error *read_ends(struct perf_lane *lane, struct bytes *out)
{
	struct stream *in = lane->in;
	struct bytes head = stream_unread(in);
	size_t size = header_of(head).size;

	lane->hollow_offset = stream_offset(in);
	lane->hole_start = head.size;
	memcpy(buffer_reserve(&lane->hollow, size), head.data, head.size);
	lane->hollow.size = size - TAIL_SIZE;
	stream_skip_to(in, lane->hollow_offset + lane->hollow.size, TAIL_AND_NEXT_HEAD);
	TRY(stream_take(in, TAIL_SIZE, &lane->hollow));
	lane->ended = lane->is_cut = lane->hollow.size < size;
	*out = (struct bytes){ lane->hollow.data, lane->ended ? 0 : size };
	return NULL;
}

static struct error *fill_hole(struct perf_lane *lane, size_t end)
{
	size_t start = lane->hole_start;

	return end > start ? stream_read_at(lane->in, lane->hollow_offset + start,
					    lane->hollow.data + start, end - start)
			   : NULL;
}

/* Where the stack copy starts, if its room spans the hole, so that all other fields were read. */
static size_t stack_over_hole(const struct perf_lane *lane, const struct record_sample *sample)
{
	const uint8_t *stack = sample->stack.data;
	size_t start = stack ? stack - lane->hollow.data : 0;

	return start && start <= lane->hole_start &&
			       start + load_u64(stack - sizeof(uint64_t)) >=
				       lane->hollow.size - TAIL_SIZE
		       ? start
		       : 0;
}

struct error *perf_lane_decode(struct perf_lane *lane, struct bytes bytes,
			       const struct record_layout *layout, struct record *out)
{
	if (!lane->hollow.size)
		return record_decode(bytes, layout, out);

	SCOPED(drop_error) struct error *err = record_decode(bytes, layout, out);
	size_t start = err ? 0 : stack_over_hole(lane, &out->sample);

	if (start)
		return fill_hole(lane, start + out->sample.stack.size);
	TRY(fill_hole(lane, bytes.size));
	return record_decode(bytes, layout, out);
}

static struct error *read_plain(struct perf_lane *lane, struct bytes *out)
{
	struct stream *in = lane->in;

	TRY(stream_fill(in, HEADER_SIZE));
	if (is_worth_a_hole(lane))
		return read_ends(lane, out);
	if (stream_unread(in).size >= HEADER_SIZE)
		TRY(stream_fill(in, header_of(stream_unread(in)).size));

	struct bytes rest = stream_unread(in);

	rest.size = MIN(rest.size, lane->end - MIN(lane->end, stream_offset(in)));
	*out = first_record(lane, rest);
	in->position += out->size;
	if (!out->size && !lane->ended) {
		lane->ended = true;
		lane->is_cut = rest.size || unpacked_rest(lane).size;
	}
	return NULL;
}

/* False if the record is not a compressed one. */
static bool start_unpacking(struct perf_lane *lane, struct bytes record)
{
	struct cursor c = cursor_of(record);
	uint32_t type = cursor_u64(&c);

	if (type != OWN_COMPRESSED && type != OWN_COMPRESSED2)
		return false;

	struct bytes packed = cursor_bytes(&c, type == OWN_COMPRESSED ? c.left : cursor_u64(&c));

	lane->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	lane->may_have_output = true;
	lane->ended = lane->is_damaged = c.overrun;
	return true;
}

struct error *perf_lane_next(struct perf_lane *lane, struct bytes *out)
{
	lane->hollow.size = 0;
	while (!lane->ended) {
		*out = first_record(lane, unpacked_rest(lane));
		lane->unpacked_at += out->size;
		if (out->size || lane->ended)
			return NULL;
		if (lane->may_have_output) {
			unpack_more(lane);
			continue;
		}
		TRY(read_plain(lane, out));
		if (!start_unpacking(lane, *out))
			return NULL;
	}
	*out = (struct bytes){ 0 };
	return NULL;
}

void perf_lane_release(struct perf_lane *lane)
{
	ZSTD_freeDCtx(lane->zstd);
	buffer_release(&lane->unpacked);
	buffer_release(&lane->hollow);
}
