#include "lib/file/stream.h"

#include "lib/base/io.h"

#include <fcntl.h>

enum {
	READ_STEP = 256 << 10
};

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
		got = TEMP_FAILURE_RETRY(
			read(s->fd, buffer_reserve(&s->window, READ_STEP), READ_STEP));
		if (got < 0)
			return error_from_errno(errno, "reading failed");
	}
	return NULL;
}

struct error *stream_take(struct stream *s, uint64_t size, struct buffer *out)
{
	for (size_t step = 1; size && step; size -= step) {
		TRY(stream_fill(s, 1));
		step = MIN(size, stream_unread(s).size);
		buffer_add(out, stream_unread(s).data, step);
		s->position += step;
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
	return stream_seek(s, start);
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

struct error *stream_seek(struct stream *s, uint64_t offset)
{
	offset = MIN(offset, MAX(s->size, s->window_offset + s->window.size));
	if (lseek(s->fd, s->base + (int64_t)offset, SEEK_SET) < 0)
		return error_from_errno(errno, "seeking failed");
	s->window.size = s->position = 0;
	s->window_offset = offset;
	return NULL;
}

void stream_release(struct stream *s)
{
	if (s->is_copy)
		close(s->fd);
	buffer_release(&s->window);
}
