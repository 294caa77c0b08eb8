#include "lib/file/series.h"

#include "lib/base/io.h"
#include "lib/base/safe_path.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <time.h>

#define STAMP_FORMAT "%Y%m%dT%H%M%S"
#define STAMP_EXAMPLE "20270301T120530.250Z"

static struct short_text format_stamp(uint64_t wall_ms)
{
	time_t seconds = (time_t)(wall_ms / 1000);
	struct short_text out;
	struct tm tm;
	size_t length = strftime(out.text, sizeof(out.text), STAMP_FORMAT, gmtime_r(&seconds, &tm));

	snprintf(out.text + length, sizeof(out.text) - length, ".%03uZ",
		 (unsigned int)(wall_ms % 1000));
	return out;
}

uint64_t series_start_of(const char *path)
{
	if (strlen(path) <= strlen(STAMP_EXAMPLE))
		return 0;

	const char *stamp = path + strlen(path) - strlen(STAMP_EXAMPLE);
	struct tm tm = { 0 };
	const char *rest = strptime(stamp, STAMP_FORMAT ".", &tm);
	uint64_t wall_ms = rest ? (uint64_t)timegm(&tm) * 1000 + strtoul(rest, NULL, 10) : 0;

	return stamp[-1] == '.' && !strcmp(stamp, format_stamp(wall_ms).text) ? wall_ms * NS_PER_MS
									      : 0;
}

struct error *series_open(struct series *s, const char *path, struct series_limits limits)
{
	struct stat st;
	bool exists = !stat(path, &st), has_slash = text_ends_with(path, "/");

	if (!*path || output_named_descriptor(path) >= 0 ||
	    (exists && !S_ISDIR(st.st_mode) && !S_ISREG(st.st_mode)))
		return error_new(
			ERROR_USAGE,
			"--rotate and --last write several files, which '%s' cannot take; name a file or a folder with -o",
			path);
	*s = (struct series){ .stem = has_slash || (exists && S_ISDIR(st.st_mode))
					      ? xasprintf("%s%sprof.data", path,
							  has_slash ? "" : "/")
					      : xstrdup(path),
			      .folder_fd = -1,
			      .limits = limits };

	SCOPED(drop_memory) char *folder = xstrndup(s->stem, path_base(s->stem) - s->stem);
	SCOPED(drop_memory) char *example = xasprintf("%s." STAMP_EXAMPLE, s->stem);
	SCOPED(output_release) struct output trial = { 0 };
	struct error *err = open_safe_folder(folder, has_slash, &s->folder_fd);

	/* With --last, the first file may come days later, which is too late to refuse it. */
	err = err ? error_wrap(err, "cannot write '%s'", path) : output_open(&trial, example, 0600);
	return err ? error_advise(err, "choose another place with -o") : NULL;
}

static bool has_limits(const struct series *s)
{
	return s->limits.count || s->limits.ns || s->limits.bytes;
}

/* A file that was replaced or changed is no longer ours, and is only forgotten. */
static bool drop_oldest(struct series *s)
{
	struct series_file file = s->kept.items[0];
	struct stat st;
	bool is_deleted = !fstatat(s->folder_fd, file.name, &st, AT_SYMLINK_NOFOLLOW) &&
			  st.st_ino == file.inode && (uint64_t)st.st_size == file.size &&
			  stat_mtime_ns(&st) == file.end_wall_ns &&
			  !unlinkat(s->folder_fd, file.name, 0);

	free(file.name);
	memmove(s->kept.items, s->kept.items + 1, --s->kept.count * sizeof(file));
	return is_deleted;
}

bool series_make_room(void *series)
{
	struct series *s = series;

	while (s->kept.count) {
		if (drop_oldest(s)) {
			s->dropped_for_room++;
			return true;
		}
	}
	return false;
}

struct error *series_start_file(struct series *s, uint64_t start_wall_ns)
{
	for (uint64_t wall_ms = start_wall_ns / NS_PER_MS;;) {
		SCOPED(drop_memory)
		char *path = xasprintf("%s.%s", s->stem, format_stamp(wall_ms).text);

		if (!faccessat(s->folder_fd, path_base(path), F_OK, AT_SYMLINK_NOFOLLOW)) {
			wall_ms++;
			continue;
		}

		SCOPED(drop_error)
		struct error *err =
			output_open(&s->current, path, 0600) ?: output_publish(&s->current, false);

		s->files += !err;
		if (!err || !io_is_full(err->errnum) || !series_make_room(s))
			return MOVE(err);
		output_release(&s->current);
	}
}

void series_end_file(struct series *s, uint64_t end_wall_ns)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  { (time_t)(end_wall_ns / NS_PER_S),
					    (long)(end_wall_ns % NS_PER_S) } };
	uint64_t bytes = 0;
	struct stat st;

	futimens(s->current.fd, times);
	if (has_limits(s) && !fstat(s->current.fd, &st))
		vec_push(&s->kept,
			 (struct series_file){ xstrdup(path_base(s->current.path)), st.st_ino,
					       st.st_size, stat_mtime_ns(&st) });
	output_release(&s->current);
	vec_for(file, &s->kept)
		bytes += file->size;
	while (s->kept.count > 1 &&
	       ((s->limits.count && s->kept.count > s->limits.count) ||
		(s->limits.bytes && bytes > s->limits.bytes) ||
		(s->limits.ns && s->kept.items[0].end_wall_ns + s->limits.ns < end_wall_ns))) {
		bytes -= s->kept.items[0].size;
		drop_oldest(s);
	}
}

void series_release(struct series *s)
{
	if (!s->stem)
		return;
	output_release(&s->current);
	vec_for(file, &s->kept)
		free(file->name);
	vec_release(&s->kept);
	drop_fd(&s->folder_fd);
	free(MOVE(s->stem));
}
