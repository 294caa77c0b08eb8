#include "lib/session/inputs.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/file/series.h"

/* A sample can be written a little after the file of its time has ended. */
#define SLACK_NS NS_PER_S

void input_files_release(input_files *files)
{
	vec_for(file, files)
		free(file->path);
	vec_release(files);
}

static int is_rotated(const struct dirent *entry)
{
	return *entry->d_name != '.' && series_start_of(entry->d_name);
}

static void add_path(input_files *out, const char *path)
{
	struct dirent **entries = NULL;
	int count = strcmp(path, "-") ? scandir(path, &entries, is_rotated, alphasort) : 0;

	for (int i = 0; i < count; i++) {
		vec_add(out)->path = xasprintf("%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
					       entries[i]->d_name);
		free(entries[i]);
	}
	free((void *)entries);
	if (count <= 0)
		vec_add(out)->path = xstrdup(path);
}

/* A pipe can be read only once. Any other fault is reported when the file is read for the view. */
static struct recording_extent extent_of(const char *path, bool with_end)
{
	struct recording_extent extent = { 0 };
	struct stat st;

	if (strcmp(path, "-") != 0 && !stat(path, &st) &&
	    (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		error_free(replay_extent(path, with_end, &extent));
	return extent;
}

struct wall_range {
	uint64_t first_ns, last_ns; /* 0 if no file has a date */
	uint64_t longest_ns;
};

static void widen(struct wall_range *range, uint64_t start_ns, uint64_t length_ns)
{
	range->longest_ns = MAX(range->longest_ns, length_ns);
	if (!start_ns)
		return;
	range->first_ns = MIN(range->first_ns ?: UINT64_MAX, start_ns);
	range->last_ns = MAX(range->last_ns, start_ns + length_ns);
}

/* Of the rotated files, only the newest is read. */
static struct wall_range range_of(const input_files *files)
{
	const struct input_file *newest = NULL;
	struct wall_range range = { 0 };

	vec_for(file, files)
		if (!newest || series_start_of(file->path) > series_start_of(newest->path))
			newest = file;
	vec_for(file, files) {
		uint64_t start_ns = series_start_of(file->path);

		widen(&range, start_ns, 0);
		if (start_ns && file != newest)
			continue;

		struct recording_extent extent = extent_of(file->path, true);

		widen(&range, extent.start_wall_ns,
		      extent.end_ns - MIN(extent.start_ns, extent.end_ns));
	}
	return range;
}

static bool is_needed(const struct input_file *file, const time_ranges *times, bool needs_past)
{
	uint64_t start_ns = series_start_of(file->path), end_ns = UINT64_MAX;
	struct stat st;

	/* Copying a file can only make its mtime later, or reset it to before its start. */
	if (!needs_past && !stat(file->path, &st) && stat_mtime_ns(&st) > start_ns)
		end_ns = stat_mtime_ns(&st) + SLACK_NS;
	return !start_ns || time_ranges_may_overlap(times, start_ns - SLACK_NS, end_ns);
}

static struct error *drop_unneeded(input_files *files, const time_ranges *times)
{
	const struct input_file *first = files->items, *end = first + files->count;
	size_t kept = 0;

	while (first < end && !is_needed(first, times, false))
		first++;
	if (first == end) {
		struct wall_range range = range_of(files);

		return time_ranges_miss(range.first_ns, range.last_ns);
	}

	/* The live heap at any moment includes the blocks of earlier files. */
	bool needs_past = first > files->items && extent_of(first->path, false).has_heap;

	vec_for(file, files) {
		if (is_needed(file, times, needs_past))
			files->items[kept++] = *file;
		else
			free(file->path);
	}
	files->count = kept;
	return NULL;
}

static int compare_runs(const struct input_file *a, const struct input_file *b)
{
	return COMPARE(a->head.run_start_ns, b->head.run_start_ns)
		       ?: strcmp(a->head.host, b->head.host);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct input_file *a = left, *b = right;

	return compare_runs(a, b) ?: COMPARE(a->head.start_ns, b->head.start_ns);
}

static void group_by_run(input_files *files, bool needs_ends)
{
	bool are_all_pieces = true;

	vec_for(file, files) {
		file->head = extent_of(file->path, false);
		are_all_pieces &= file->head.run_start_ns != 0;
	}
	if (are_all_pieces)
		vec_sort(files, compare_pieces);
	for (size_t first = 0, end = 1; first < files->count; first = end++) {
		struct input_file *items = files->items;
		uint64_t start_ns = items[first].head.start_ns;

		if (!items[first].head.run_start_ns)
			continue;
		while (end < files->count && !compare_runs(&items[first], &items[end]))
			end++;

		uint64_t end_ns = needs_ends ? extent_of(items[end - 1].path, true).end_ns : 0;

		for (size_t i = first; i < end; i++)
			items[i].run =
				(struct time_span){ start_ns, start_ns, MAX(start_ns, end_ns), 0 };
	}
}

struct error *input_files_choose(input_files *out, const char *const *paths, size_t count,
				 struct selection_rules *rules, bool groups_by_time)
{
	bool needs_quantum = groups_by_time && !rules->time_quantum_ns;
	struct wall_range range = { 0 };

	for (size_t i = 0; i < count; i++)
		add_path(out, paths[i]);
	if (needs_quantum || time_ranges_lack_dates(&rules->times))
		range = range_of(out);
	TRY(time_ranges_add_dates(&rules->times, range.first_ns, range.last_ns));
	if (needs_quantum)
		rules->time_quantum_ns =
			time_quantum_for(&rules->times, range.first_ns,
					 MAX(range.last_ns - range.first_ns, range.longest_ns));
	TRY(drop_unneeded(out, &rules->times));
	if (out->count > 1)
		group_by_run(out, time_ranges_have_percentages(&rules->times));
	return NULL;
}

bool input_file_continues(const struct input_file *file, uint64_t end_ns,
			  const struct input_file *next)
{
	return file->head.run_start_ns && !compare_runs(file, next) &&
	       next->head.start_ns == end_ns;
}
