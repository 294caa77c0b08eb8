#include "lib/file/stream.h"

#include "lib/base/io.h"

#include <fcntl.h>

enum {
	DEFAULT_READ_SIZE = 256 << 10
};

static ssize_t read_some(const struct stream *s, uint64_t offset, void *data, size_t size)
{
	return TEMP_FAILURE_RETRY(s->seekable ? pread(s->fd, data, size, s->base + (int64_t)offset)
					      : read(s->fd, data, size));
}

struct error *stream_fill(struct stream *s, size_t size)
{
	struct bytes unread = stream_unread(s);

	if (unread.size >= size)
		return NULL;
	if (s->position) {
		memmove(s->window.data, unread.data, unread.size);
		s->window.size = unread.size;
		s->window_offset += s->position;
		s->position = 0;
	}
	for (ssize_t got = 1; got && s->window.size < size; s->window.size += got) {
		size_t read_size = s->read_size ?: DEFAULT_READ_SIZE;

		s->read_size = 0;
		got = read_some(s, s->window_offset + s->window.size,
				buffer_reserve(&s->window, read_size), read_size);
		if (got < 0)
			return error_from_errno(errno, "reading failed");
	}
	return NULL;
}

struct error *stream_take(struct stream *s, uint64_t size, struct buffer *out)
{
	for (size_t taken = 1; size && taken; size -= taken) {
		TRY(stream_fill(s, 1));
		taken = MIN(size, stream_unread(s).size);
		buffer_add(out, stream_unread(s).data, taken);
		s->position += taken;
	}
	return NULL;
}

static struct error *copy_to_file(struct stream *s)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	SCOPED(drop_memory) char *path = xasprintf("%s/prof-XXXXXX", folder);
	SCOPED(drop_fd) int fd = mkostemp(path, O_CLOEXEC);
	uint64_t start = stream_offset(s);
	bool sound = fd >= 0 && !unlink(path);

	while (sound) {
		TRY(stream_fill(s, 1));
		if (!stream_unread(s).size)
			break;
		sound = io_write(fd, stream_unread(s));
		s->position = s->window.size;
	}
	if (!sound)
		return error_advise(
			error_from_errno(errno, "cannot keep a copy of the pipe in '%s'", folder),
			"set TMPDIR to a folder with room");
	s->fd = MOVE_FD(fd);
	s->seekable = s->is_copy = true;
	s->base = -(int64_t)start;
	s->size = stream_offset(s);
	stream_seek(s, start);
	return NULL;
}

struct error *stream_make_seekable(struct stream *s)
{
	struct stat st;

	if (s->seekable)
		return NULL;
	if (fstat(s->fd, &st) || !S_ISREG(st.st_mode))
		return copy_to_file(s);
	s->seekable = true;
	s->base = lseek(s->fd, 0, SEEK_CUR) - (int64_t)(s->window_offset + s->window.size);
	s->size = st.st_size - s->base;
	return NULL;
}

void stream_seek(struct stream *s, uint64_t offset)
{
	s->window_offset = MIN(offset, MAX(s->size, s->window_offset + s->window.size));
	s->window.size = s->position = 0;
}

void stream_skip_to(struct stream *s, uint64_t offset, size_t read_size)
{
	stream_seek(s, offset);
	s->read_size = read_size;
}

struct error *stream_read_at(const struct stream *s, uint64_t offset, void *data, size_t size)
{
	size_t done = 0;

	for (ssize_t got = 1; got && done < size; done += got) {
		got = read_some(s, offset + done, (char *)data + done, size - done);
		if (got < 0)
			return error_from_errno(errno, "reading failed");
	}
	memset((char *)data + done, 0, size - done);
	return NULL;
}

void stream_release(struct stream *s)
{
	if (s->is_copy)
		close(s->fd);
	buffer_release(&s->window);
}
