/* Buffered input from a file or a pipe, with lookahead. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct stream {
	int fd;
	struct buffer window;
	size_t position;	/* in the window */
	uint64_t window_offset; /* from where the input started */
	bool seekable, is_copy;
	int64_t base;	  /* if seekable: where in `fd` the input started */
	uint64_t size;	  /* if seekable */
	size_t read_size; /* for the next read only; 0 for the default */
};

/* `fd` stays the caller's. */
static inline struct stream stream_of_fd(int fd)
{
	return (struct stream){ .fd = fd };
}

/*
 * Reads until `size` unread bytes are buffered or the input ends. The buffer grows only as data
 * arrives, so an untrusted `size` cannot force a large allocation.
 */
struct error *stream_fill(struct stream *stream, size_t size);

/* Appends up to `size` bytes to `out`, and moves past them. */
struct error *stream_take(struct stream *stream, uint64_t size, struct buffer *out);

/*
 * Allows stream_seek() to the current offset or later. The rest of a pipe is first copied to a
 * temporary file.
 */
struct error *stream_make_seekable(struct stream *stream);
void stream_seek(struct stream *stream, uint64_t offset);

/*
 * Like stream_seek(), but the next read fetches only `read_size` bytes. For a caller that will soon
 * skip again.
 */
void stream_skip_to(struct stream *stream, uint64_t offset, size_t read_size);

/* Like pread(), for a seekable stream. Bytes beyond the end of the input are set to zero. */
struct error *stream_read_at(const struct stream *stream, uint64_t offset, void *data, size_t size);

void stream_release(struct stream *stream);

/* The buffered, unread bytes, valid until the next read. Add to `position` to consume some. */
static inline struct bytes stream_unread(const struct stream *s)
{
	return (struct bytes){ (const char *)buffer_bytes(&s->window).data + s->position,
			       s->window.size - s->position };
}

static inline uint64_t stream_offset(const struct stream *s)
{
	return s->window_offset + s->position;
}
