#include "sdt/scan.h"

#include "lib/base/intern.h"
#include "lib/base/io.h"
#include "lib/base/ldcache.h"
#include "lib/base/text.h"

enum {
	MAX_FOLDER_DEPTH = 64
};

struct scan {
	struct sdt_cache *old, *new;
	struct table old_stamps; /* the stamps in `old`; their ids index `old_positions` */
	id_vec old_positions;
	struct table seen; /* stamps, so that links to one file count once */
	struct sdt_scan_counts *counts;
};

static void list_folder(string_vec *paths, const char *folder, int levels)
{
	SCOPED(drop_dir) DIR *dir = opendir(folder);
	struct stat st;

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;

		SCOPED(drop_memory) char *path = xasprintf("%s/%s", folder, entry->d_name);
		bool is_folder =
			entry->d_type == DT_DIR ||
			(entry->d_type == DT_UNKNOWN && !lstat(path, &st) && S_ISDIR(st.st_mode));

		if (!is_folder)
			vec_push(paths, MOVE(path));
		else if (levels)
			list_folder(paths, path, levels - 1);
	}
}

static void list_system(string_vec *paths, const struct notifier *notifier)
{
	SCOPED(string_vec_release) string_vec folders = { 0 }, listed = { 0 };

	string_vec_split(&folders, getenv("PATH") ?: "/usr/bin:/bin", ":");
	vec_for(folder, &folders) {
		SCOPED(drop_memory) char *real = realpath(*folder, NULL);

		if (!real || string_vec_contains(&listed, real))
			continue;
		list_folder(paths, real, 0);
		vec_push(&listed, MOVE(real));
	}
	if (!ldcache_list(paths))
		notify(notifier,
		       "cannot run ldconfig, so no libraries were scanned; name their folders, as in 'prof sdt --scan /usr/lib'");
}

static struct error *list_named(string_vec *paths, const char *name)
{
	SCOPED(drop_memory) char *real = realpath(name, NULL);
	struct stat st;

	if (!real || stat(real, &st))
		return error_advise(error_from_errno(errno, "cannot scan '%s'", name),
				    "name a file or a folder");
	if (S_ISDIR(st.st_mode))
		list_folder(paths, real, MAX_FOLDER_DEPTH);
	else
		vec_push(paths, MOVE(real));
	return NULL;
}

/* Returns false if the file cannot be opened. */
static bool read_file(struct sdt_file *out, const char *path, struct sdt_scan_counts *counts)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);

	if (fd < 0) {
		counts->unreadable++;
		return false;
	}
	counts->not_elf += !sdt_file_read(out, fd, path);
	counts->malformed += out->malformed;

	char *real = out->sites.count ? realpath(path, NULL) : NULL;

	if (real) {
		free(out->path);
		out->path = real;
	}
	return true;
}

/* The old entry with this stamp, or NULL if there is none or its path now leads to another file. */
static struct sdt_file *unchanged_entry(struct scan *scan, const struct file_stamp *stamp,
					const char *path)
{
	uint32_t id = table_add(&scan->old_stamps, stamp);
	struct sdt_file *old = id < scan->old_positions.count
				       ? &scan->old->files.items[scan->old_positions.items[id]]
				       : NULL;
	struct stat st;

	if (old && old->sites.count && strcmp(old->path, path) != 0 &&
	    (stat(old->path, &st) || st.st_ino != stamp->inode))
		return NULL;
	return old;
}

static void visit(struct scan *scan, const char *path, struct sdt_scan_counts *counts)
{
	struct sdt_file file;
	struct stat st;

	if (stat(path, &st)) {
		counts->unreadable += errno != ENOENT;
		return;
	}

	struct file_stamp stamp = file_stamp_of(&st);
	size_t next_id = scan->seen.count;

	if (!S_ISREG(st.st_mode) || table_add(&scan->seen, &stamp) != next_id)
		return;
	counts->files++;

	struct sdt_file *old = unchanged_entry(scan, &stamp, path);

	if (old) {
		file = *old;
		*old = (struct sdt_file){ 0 };
		counts->unchanged++;
	} else if (read_file(&file, path, counts)) {
		scan->new->is_changed = true;
	} else {
		return;
	}
	counts->with_markers += file.sites.count > 0;
	counts->sites += file.sites.count;
	vec_push(&scan->new->files, file);
}

/* Builds `new` from `paths` and the entries of `old`. Unchanged entries are moved out of `old`. */
static void update(struct sdt_cache *new, struct sdt_cache *old, const string_vec *paths,
		   const struct sdt_scan_request *request, struct sdt_scan_counts *counts)
{
	struct scan scan = { .old = old, .new = new };
	struct sdt_scan_counts others = { 0 };

	table_init(&scan.old_stamps, sizeof(struct file_stamp));
	table_init(&scan.seen, sizeof(struct file_stamp));
	for (size_t i = 0; i < old->files.count; i++)
		*vec_at(&scan.old_positions,
			table_add(&scan.old_stamps, &old->files.items[i].stamp)) = i;
	for (size_t i = 0; i < paths->count; i++) {
		if (request->progress)
			request->progress(i, paths->count);
		visit(&scan, paths->items[i], counts);
	}
	vec_for(file, &old->files)
		if (file->path)
			visit(&scan, file->path, &others);
	new->is_changed |= old->is_damaged || new->files.count != old->files.count;
	new->is_newer = old->is_newer;
	table_release(&scan.old_stamps);
	table_release(&scan.seen);
	vec_release(&scan.old_positions);
}

struct error *sdt_scan(const struct sdt_scan_request *request, struct sdt_cache *out,
		       struct sdt_scan_counts *counts)
{
	SCOPED(drop_memory) char *folder = cache_folder();
	SCOPED(string_vec_release) string_vec paths = { 0 };
	SCOPED(sdt_cache_release) struct sdt_cache old = { 0 };
	SCOPED(sdt_lock_release)
	struct sdt_lock lock = sdt_lock_of(folder, request->notifier);

	for (char *const *name = request->paths; name && *name; name++)
		TRY(list_named(&paths, *name));

	struct error *unusable = sdt_lock_take(&lock);

	sdt_cache_load(&old, folder);
	if (old.is_damaged)
		notify(&request->notifier,
		       "the marker cache in '%s' was damaged, and is being rebuilt", folder);
	if (request->system || old.is_damaged)
		list_system(&paths, &request->notifier);
	update(out, &old, &paths, request, counts);
	return unusable ?: out->is_changed ? sdt_cache_save(out, &lock) : NULL;
}

static bool is_stale(const struct sdt_cache *cache)
{
	struct stat st;

	vec_for(file, &cache->files) {
		if (!file->sites.count)
			continue;
		if (stat(file->path, &st))
			return true;

		struct file_stamp now = file_stamp_of(&st);

		if (!file_stamp_equal(&now, &file->stamp))
			return true;
	}
	return cache->is_damaged;
}

static void keep_marked(struct sdt_cache *cache)
{
	size_t kept = 0;

	vec_for(file, &cache->files) {
		if (file->sites.count)
			cache->files.items[kept++] = *file;
		else
			sdt_file_release(file);
	}
	cache->files.count = kept;
}

void sdt_known_markers(struct sdt_cache *out, const struct notifier *notifier)
{
	SCOPED(drop_memory) char *folder = cache_folder();
	SCOPED(string_vec_release) string_vec others = { 0 }, none = { 0 };
	SCOPED(sdt_cache_release) struct sdt_cache known = { 0 };
	struct sdt_scan_request request = { .notifier = *notifier };
	struct sdt_scan_counts counts = { 0 };

	sdt_cache_load(&known, folder);
	if (is_stale(&known)) {
		sdt_cache_release(&known);
		/* The result is valid even if saving failed. */
		error_free(sdt_scan(&request, &known, &counts));
	}
	cache_other_folders(&others);
	vec_for(other, &others)
		sdt_cache_load(&known, *other);
	keep_marked(&known);
	update(out, &known, &none, &request, &counts);
	keep_marked(out);
}

static bool is_at_or_below(const char *path, const char *top)
{
	size_t length = strlen(top);

	return text_starts_with(path, top) &&
	       (!path[length] || path[length] == '/' || top[length - 1] == '/');
}

static struct error *remove_one(struct sdt_cache *cache, const char *name, size_t *removed)
{
	if (!*name)
		return error_new(ERROR_USAGE, "an empty path names nothing; give a file or folder");

	SCOPED(drop_memory) char *here = getcwd(NULL, 0);
	/* A file that has been deleted has no real path, but may still be in the cache. */
	SCOPED(drop_memory)
	char *top = realpath(name, NULL)
			    ?: *name == '/'
			       ? xstrdup(name)
			       : xasprintf("%s/%s", here ?: "",
					   name + (text_starts_with(name, "./") ? 2 : 0));
	size_t kept = 0, before = cache->files.count;

	vec_for(file, &cache->files) {
		if (!is_at_or_below(file->path, top)) {
			cache->files.items[kept++] = *file;
			continue;
		}
		*removed += file->sites.count > 0;
		sdt_file_release(file);
	}
	cache->files.count = kept;
	return kept < before
		       ? NULL
		       : error_new(ERROR_FAILED,
				   "'%s' is not in the marker cache; 'prof list sdt' shows what is",
				   name);
}

struct error *sdt_remove(char *const *paths, const struct notifier *notifier, size_t *removed)
{
	SCOPED(drop_memory) char *folder = cache_folder();
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };
	SCOPED(sdt_lock_release) struct sdt_lock lock = sdt_lock_of(folder, *notifier);

	TRY(sdt_lock_take(&lock));
	sdt_cache_load(&cache, folder);
	TRY(sdt_cache_check_ours(&cache, folder));
	for (; *paths; paths++)
		TRY(remove_one(&cache, *paths, removed));
	return sdt_cache_save(&cache, &lock);
}
