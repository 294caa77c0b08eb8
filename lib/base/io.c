#include "lib/base/io.h"

#include <fcntl.h>

ssize_t io_read(int fd, void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));

		if (got < 0)
			return -1;
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

bool io_write(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			write(fd, (const char *)bytes.data + done, bytes.size - done));

		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

bool io_read_fd(int fd, struct buffer *out)
{
	enum {
		CHUNK_SIZE = 16 << 10,
		MAX_FILE_SIZE = 256 << 20,
	};
	ssize_t got;

	do {
		errno = EFBIG;
		got = out->size < MAX_FILE_SIZE
			      ? io_read(fd, buffer_reserve(out, CHUNK_SIZE), CHUNK_SIZE)
			      : -1;
		out->size += MAX(got, 0);
	} while (got == CHUNK_SIZE);
	return got >= 0;
}

bool io_read_file(const char *path, struct buffer *out)
{
	SCOPED(drop_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && io_read_fd(fd, out);
}

long io_read_number(const char *path, long fallback)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	char *end;

	if (!io_read_file(path, &text))
		return fallback;

	long value = strtol(buffer_text(&text), &end, 10);

	return end == buffer_text(&text) ? fallback : value;
}

int io_open_regular(const char *path, struct stat *st)
{
	SCOPED(drop_fd) int handle = open(path, O_PATH | O_CLOEXEC);
	char again[32];

	if (handle < 0 || fstat(handle, st))
		return -1;
	if (!S_ISREG(st->st_mode)) {
		errno = EINVAL;
		return -1;
	}
	/* Reopen through the O_PATH descriptor, to get the same file that was just checked. */
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool io_has_spare_descriptors(size_t count)
{
	SCOPED(drop_fd) int fd = count ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1;

	return !count || (fd >= 0 && io_has_spare_descriptors(count - 1));
}

char *io_find_program(const char *command)
{
	SCOPED(string_vec_release) string_vec folders = { 0 };
	struct stat st;

	if (strchr(command, '/'))
		return access(command, F_OK) ? NULL : xstrdup(command);
	string_vec_split(&folders, getenv("PATH") ?: "/bin:/usr/bin", ":");
	vec_for(folder, &folders) {
		SCOPED(drop_memory) char *path = xasprintf("%s/%s", *folder, command);

		if (!stat(path, &st) && S_ISREG(st.st_mode) && !access(path, X_OK))
			return MOVE(path);
	}
	return NULL;
}
