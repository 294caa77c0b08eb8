#include "lib/object/cache.h"

#include "lib/base/cachedir.h"
#include "lib/base/folder.h"
#include "lib/base/safe_path.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <zlib.h>

#define DEFAULT_LIMIT (UINT64_C(2) << 30)
#define ENOUGH_FREE_SPACE (UINT64_C(1) << 30)

enum {
	MAX_BUILDS = 1000, /* bounds the cost of eviction, which lists every build */
};

static char *entry_name(const struct object_identity *build)
{
	struct buffer name = { 0 };

	if (build->build_id.size)
		buffer_add_hex(&name, build_id_bytes(&build->build_id));
	else
		buffer_printf(&name, "%" PRIu64 "-%" PRIu64 "-%08lx", build->size, build->mtime_ns,
			      crc32_z(0, (const uint8_t *)build->path, strlen(build->path)));
	return buffer_text(&name);
}

static char *user_folder_name(uid_t user)
{
	return xasprintf("builds-%u", user);
}

/* In a shared cache folder, another user may have created our builds-UID folder first. */
static bool is_private_folder(const struct stat *st, uid_t user)
{
	return S_ISDIR(st->st_mode) && st->st_uid == user && !(st->st_mode & (S_IWGRP | S_IWOTH));
}

static struct elf_file *find_in(const char *folder, uid_t user, const char *entry, const char *name)
{
	SCOPED(drop_memory) char *own = user_folder_name(user);
	SCOPED(drop_memory) char *own_path = xasprintf("%s/%s", folder, own);
	SCOPED(drop_fd) int fd = open(own_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) || !is_private_folder(&st, user))
		return NULL;

	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d/%s/%s", fd, entry, name);
	struct elf_file *file = elf_file_open(path);

	if (file && user == geteuid())
		utimensat(fd, entry, NULL, AT_SYMLINK_NOFOLLOW);
	return file;
}

struct elf_file *build_cache_find(const struct object_identity *build, const char *name)
{
	SCOPED(string_vec_release) string_vec folders = { 0 };
	SCOPED(drop_memory) char *entry = entry_name(build);
	uid_t user = geteuid(), other = user ? 0 : strtoul(getenv("SUDO_UID") ?: "0", NULL, 10);

	vec_push(&folders, cache_folder());
	cache_other_folders(&folders);
	vec_for(folder, &folders) {
		struct elf_file *file = find_in(*folder, user, entry, name);

		if (!file && other != user)
			file = find_in(*folder, other, entry, name);
		if (file)
			return file;
	}
	return NULL;
}

static struct error *read_limit(uint64_t *limit)
{
	const char *text = getenv("PROF_CACHE_SIZE");

	*limit = DEFAULT_LIMIT;
	if (text && *text && !parse_size(text, limit))
		return error_new(ERROR_USAGE, "PROF_CACHE_SIZE is not a size such as 500M");
	return *limit ? NULL
		      : error_new(ERROR_FAILED,
				  "PROF_CACHE_SIZE is 0, which turns the build-ID cache off");
}

static struct error *not_private(const char *folder, const char *own)
{
	return error_new(
		ERROR_FAILED,
		"'%s/%s' is not a folder that only you can write, so it cannot be the build-ID cache; check its owner, and run 'chmod go-w' on it",
		folder, own);
}

struct error *build_cache_check(uint64_t *limit)
{
	SCOPED(drop_memory) char *folder = cache_folder(), *own = user_folder_name(geteuid());
	SCOPED(drop_memory) char *path = xasprintf("%s/%s", folder, own);
	struct stat st;

	TRY(read_limit(limit));
	if (!lstat(path, &st) && !is_private_folder(&st, geteuid()))
		return not_private(folder, own);
	/* Walk up to the nearest existing ancestor: its permissions decide whether mkdir works. */
	while (faccessat(AT_FDCWD, *path ? path : ".", W_OK | X_OK, AT_EACCESS)) {
		char *slash = strrchr(path, '/');

		if (errno != ENOENT || !*path)
			return error_from_errno(errno, "cannot write '%s'", folder);
		*(slash ? slash + (slash == path) : path) = 0;
	}
	return NULL;
}

static int open_subfolder(int parent_fd, const char *name)
{
	return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Root's folders get mode 0711, so that users can reach the copies shared by let_owner_read(). */
static int make_subfolder(int parent_fd, const char *name)
{
	mkdirat(parent_fd, name, geteuid() ? 0700 : 0711);
	return open_subfolder(parent_fd, name);
}

struct error *build_cache_open(struct build_cache *cache)
{
	SCOPED(drop_memory) char *folder = cache_folder(), *own = user_folder_name(geteuid());
	SCOPED(drop_fd) int folder_fd = -1, fd = -1;
	struct stat st;

	cache->fd = -1;
	TRY(read_limit(&cache->limit));
	TRY(open_safe_folder(folder, true, &folder_fd));
	fd = make_subfolder(folder_fd, own);
	if (fd < 0 || fstat(fd, &st) || !is_private_folder(&st, geteuid()))
		return not_private(folder, own);
	cache->fd = MOVE_FD(fd);
	return NULL;
}

void build_cache_close(struct build_cache *cache)
{
	drop_fd(&cache->fd);
}

bool cache_entry_open(struct cache_entry *entry, const struct build_cache *cache,
		      const struct object_identity *build)
{
	*entry = (struct cache_entry){ .cache = cache, .name = entry_name(build) };
	entry->fd = make_subfolder(cache->fd, entry->name);
	return entry->fd >= 0 && !futimens(entry->fd, NULL);
}

/* Leaves a reserve free, because the recording may be on the same file system and matters more. */
static bool has_free_space(int fd, uint64_t size)
{
	struct statvfs system;

	if (fstatvfs(fd, &system))
		return false;

	uint64_t reserve = MIN(system.f_blocks / 10 * system.f_frsize, ENOUGH_FREE_SPACE);

	return system.f_bavail * system.f_frsize >= size + reserve;
}

/*
 * Adds a POSIX ACL that lets the original file's owner read root's copy, so that after `sudo prof
 * record` the owner can run `prof report` without sudo. A failure is ignored.
 */
static void let_owner_read(int fd, uid_t owner)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, ACL_READ | ACL_WRITE, ACL_UNDEFINED_ID },
		    { ACL_USER, ACL_READ, owner },
		    { ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID },
		    { ACL_MASK, ACL_READ, ACL_UNDEFINED_ID },
		    { ACL_OTHER, 0, ACL_UNDEFINED_ID } } };

	if (!geteuid() && owner)
		fsetxattr(fd, "system.posix_acl_access", &acl, sizeof(acl), 0);
}

/* Opens `path` if it still leads to the inode that `file` has mapped; otherwise returns -1. */
static int reopen(const struct elf_file *file, const char *path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = path ? io_open_regular(path, &st) : -1;

	if (fd < 0 || st.st_dev != file->stat.st_dev || st.st_ino != file->stat.st_ino)
		return -1;
	return MOVE_FD(fd);
}

static bool copy_contents(int to, const struct elf_file *file, const char *other_path)
{
	SCOPED(drop_fd) int from = reopen(file, file->path);
	size_t done = 0;

	if (from < 0)
		from = reopen(file, other_path);
	/*
	 * copy_file_range() makes a reflink where the file system can. Whatever it does not copy,
	 * such as a deleted file, is written from our own mapping.
	 */
	while (from >= 0 && done < file->image.size) {
		ssize_t count = copy_file_range(from, NULL, to, NULL, file->image.size - done, 0);

		if (count <= 0)
			break;
		done += count;
	}
	if (!io_write(to, (struct bytes){ (const char *)file->image.data + done,
					  file->image.size - done }))
		return false;
	/* Check after copying, so that a write to the original during the copy is detected. */
	return elf_file_is_intact(file) && (from < 0 || elf_file_is_unmodified(file, from));
}

bool cache_entry_add(struct cache_entry *entry, const char *name, const struct elf_file *file,
		     const char *other_path)
{
	uint64_t size = file->image.size;
	struct stat st;

	if (!fstatat(entry->fd, name, &st, AT_SYMLINK_NOFOLLOW) && (uint64_t)st.st_size == size) {
		entry->size += size;
		return false;
	}
	if (entry->size + size > entry->cache->limit || !has_free_space(entry->fd, size))
		return false;

	SCOPED(drop_memory) char *temporary = xasprintf(".%d-%" PRIu64, getpid(), clock_now_ns());
	SCOPED(drop_fd)
	int fd = openat(entry->fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* Preserve the mtime, which identifies a file that has no build ID. */
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, file->stat.st_mtim };

	if (fd < 0)
		return false;
	let_owner_read(fd, file->stat.st_uid);
	if (!copy_contents(fd, file, other_path) || futimens(fd, times) ||
	    renameat(entry->fd, temporary, entry->fd, name)) {
		unlinkat(entry->fd, temporary, 0);
		return false;
	}
	entry->size += size;
	return entry->has_grown = true;
}

static DIR *list_folder(int parent_fd, const char *name)
{
	SCOPED(drop_fd) int fd = open_subfolder(parent_fd, name);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir)
		fd = -1;
	return dir;
}

struct cached_build {
	uint64_t used_ns, size;
	char name[NAME_MAX + 1];
};

static bool measure_build(int cache_fd, const char *name, struct cached_build *out)
{
	SCOPED(drop_dir) DIR *dir = *name == '.' ? NULL : list_folder(cache_fd, name);
	struct stat st;

	if (!dir || fstat(dirfd(dir), &st))
		return false;
	*out = (struct cached_build){ .used_ns = stat_mtime_ns(&st) };
	snprintf(out->name, sizeof(out->name), "%s", name);
	for (const struct dirent *file; (file = readdir(dir));)
		if (!fstatat(dirfd(dir), file->d_name, &st, AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(st.st_mode))
			out->size += st.st_size;
	return true;
}

static void evict(const struct build_cache *cache, const char *newest)
{
	SCOPED(drop_vec) VEC(struct cached_build) builds = { 0 };
	SCOPED(drop_dir) DIR *dir = list_folder(cache->fd, ".");
	struct cached_build found;
	uint64_t size = 0;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (!measure_build(cache->fd, entry->d_name, &found))
			continue;
		/* Timestamps are coarse, so make sure that the build just added sorts last. */
		if (!strcmp(found.name, newest))
			found.used_ns = UINT64_MAX;
		size += found.size;
		vec_push(&builds, found);
	}
	vec_sort(&builds, compare_leading_u64);
	for (size_t i = 0;
	     i < builds.count && (size > cache->limit || builds.count - i > MAX_BUILDS); i++) {
		SCOPED(drop_fd) int fd = open_subfolder(cache->fd, builds.items[i].name);

		if (fd >= 0)
			folder_remove(cache->fd, builds.items[i].name, fd);
		size -= builds.items[i].size;
	}
}

void cache_entry_close(struct cache_entry *entry)
{
	if (entry->has_grown)
		evict(entry->cache, entry->name);
	else if (!entry->size)
		unlinkat(entry->cache->fd, entry->name,
			 AT_REMOVEDIR); /* fails unless the folder is empty */
	drop_fd(&entry->fd);
	free(entry->name);
}
