#include "sdt/cache.h"

#include "lib/base/io.h"
#include "lib/base/output.h"

#include <fcntl.h>

enum {
	MAX_CACHE_SIZE = 256 << 20
};

static const char file_name[] = "markers";

void sdt_cache_release(struct sdt_cache *cache)
{
	vec_for(file, &cache->files)
		sdt_file_release(file);
	vec_release(&cache->files);
	*cache = (struct sdt_cache){ 0 };
}

static char *file_in(const char *folder)
{
	return xasprintf("%s/%s", folder, file_name);
}

void sdt_cache_load(struct sdt_cache *cache, const char *folder)
{
	SCOPED(drop_memory) char *path = file_in(folder);
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);

	if (fd < 0)
		return;
	if (st.st_size <= MAX_CACHE_SIZE && io_read_fd(fd, &text))
		sdt_cache_parse(cache, buffer_bytes(&text));
	else
		cache->is_damaged = true;
}

static struct error *advise_elsewhere(struct error *err)
{
	return err ? error_advise(err, "set PROF_CACHE_DIR to a folder that you may write") : NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct sdt_file *)a)->path, ((const struct sdt_file *)b)->path);
}

struct error *sdt_cache_check_ours(const struct sdt_cache *cache, const char *folder)
{
	if (!cache->is_newer)
		return NULL;
	return error_new(
		ERROR_FAILED,
		"the cache '%s/%s' was written by a newer prof; use that, or start afresh with 'prof sdt --purge'",
		folder, file_name);
}

struct error *sdt_cache_save(struct sdt_cache *cache, const struct sdt_lock *lock)
{
	SCOPED(drop_memory) char *path = file_in(lock->folder);
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(output_release) struct output output = { 0 };
	struct stat st;

	TRY(sdt_cache_check_ours(cache, lock->folder));
	/* Remove a FIFO or device at that name, because output_open() would write to it. */
	if (!fstatat(lock->folder_fd, file_name, &st, AT_SYMLINK_NOFOLLOW) && !S_ISREG(st.st_mode))
		unlinkat(lock->folder_fd, file_name, 0);
	vec_sort(&cache->files, compare_paths);
	sdt_cache_format(&text, cache);
	TRY(advise_elsewhere(output_open(&output, path, 0644)));
	if (!io_write(output.fd, buffer_bytes(&text)))
		return advise_elsewhere(error_from_errno(errno, "cannot write '%s'", path));
	return output_publish(&output, false);
}

struct error *sdt_cache_purge(const struct sdt_lock *lock)
{
	SCOPED(drop_memory) char *path = file_in(lock->folder);

	return unlinkat(lock->folder_fd, file_name, 0) && errno != ENOENT
		       ? error_from_errno(errno, "cannot remove '%s'", path)
		       : NULL;
}
