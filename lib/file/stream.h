/* Buffered input from a file or a pipe, for readers that must look before they take. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/error.h"

/* Set `fd`, which stays the caller's, and leave the rest zero. */
struct stream {
	int fd;
	struct buffer window;
	size_t position;	/* in the window */
	uint64_t window_offset; /* from where the input started */
	bool seekable, is_copy;
	int64_t base;  /* if seekable: where in `fd` the input started */
	uint64_t size; /* if seekable */
	size_t step;   /* of the next read; 0 for the usual */
};

/* Reads until `size` bytes are at hand or the input ends. Memory follows what really arrives. */
struct error *stream_fill(struct stream *stream, size_t size);

/* Appends up to `size` bytes to `out`, and moves past them. */
struct error *stream_take(struct stream *stream, uint64_t size, struct buffer *out);

/* Allows stream_seek() to here or later. The rest of a pipe is copied to a temporary file. */
struct error *stream_make_seekable(struct stream *stream);
void stream_seek(struct stream *stream, uint64_t offset);

/* The same, for a reader that means to skip again soon: the next read takes only `step` bytes. */
void stream_skip_to(struct stream *stream, uint64_t offset, size_t step);

/* Reads a part of a seekable input, without moving. What lies beyond its end is zero. */
struct error *stream_read_at(const struct stream *stream, uint64_t offset, void *data, size_t size);

void stream_release(struct stream *stream);

/* What is at hand. Add to `position` to take some. Valid until the next call that reads. */
static inline struct bytes stream_unread(const struct stream *s)
{
	return (struct bytes){ (const char *)buffer_bytes(&s->window).data + s->position,
			       s->window.size - s->position };
}

static inline uint64_t stream_offset(const struct stream *s)
{
	return s->window_offset + s->position;
}
