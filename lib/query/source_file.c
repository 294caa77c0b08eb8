#include "lib/query/source_file.h"

#include "lib/base/io.h"
#include "lib/base/text.h"

enum {
	TAB_WIDTH = 4,
	LARGEST_SOURCE = 64 << 20,
};

void source_file_release(struct source_file *file)
{
	buffer_release(&file->text);
	vec_release(&file->lines);
}

static bool source_file_read(struct source_file *file, const char *path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);

	if (fd < 0 || !st.st_size || st.st_size > LARGEST_SOURCE || !io_read_fd(fd, &file->text))
		return false;
	file->mtime_ns = stat_mtime_ns(&st);

	const char *at = buffer_text(&file->text), *end = at + file->text.size;

	for (const char *next; at < end; at = next + 1) {
		next = memchr(at, '\n', end - at) ?: end;
		vec_push(&file->lines,
			 (struct bytes){ at, next - at - (next > at && next[-1] == '\r') });
	}
	return true;
}

/*
 * Looks in each folder of PROF_SOURCE_DIRS for the whole path and then for ever shorter suffixes of
 * it. If that fails, tries the path itself.
 */
static bool source_file_find(struct source_file *file, const char *path)
{
	SCOPED(string_vec_release) string_vec folders = { 0 };

	string_vec_split(&folders, getenv("PROF_SOURCE_DIRS") ?: "", ":");
	vec_for(folder, &folders) {
		for (const char *end = path; *end; end = strchrnul(end + 1, '/')) {
			SCOPED(drop_memory) char *candidate = xasprintf("%s/%s", *folder, end);

			if (source_file_read(file, candidate))
				return true;
		}
	}
	/* A Java class gives its path from the root of a source tree. */
	if (*path != '/' && text_ends_with(path, ".java")) {
		SCOPED(drop_memory) char *in_project = xasprintf("src/main/java/%s", path);

		return source_file_read(file, path) || source_file_read(file, in_project);
	}
	/* Any other relative path is relative to the build directory, not to the current one. */
	return *path == '/' && source_file_read(file, path);
}

static char *shown_text(struct bytes line)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	const char *at = line.data, *end = at + line.size;

	for (const char *tab; (tab = memchr(at, '\t', end - at)); at = tab + 1) {
		text_escape(&out, (struct bytes){ at, tab - at });
		buffer_printf(&out, "%*s",
			      (int)(TAB_WIDTH - text_width(buffer_text(&out)) % TAB_WIDTH), "");
	}
	text_escape(&out, (struct bytes){ at, end - at });
	return xstrdup(buffer_text(&out));
}

void source_file_open(struct source_file *source, struct symbolizer *symbolizer, uint32_t file,
		      uint32_t module, string_vec *caveats)
{
	const struct object *object = symbolizer_object(symbolizer, module);
	const char *path = tables_text(symbolizer->tables, file);
	uint64_t built_ns = object && object->file ? stat_mtime_ns(&object->file->stat) : 0;
	const uint64_t *recorded_ns = symbolizer->objects->recorded_at_ns;
	bool is_managed = module_is_managed(tables_module(symbolizer->tables, module));

	if (!source_file_find(source, path))
		vec_push(
			caveats,
			xasprintf(
				"the source file '%s' was not found; name a folder that has it in PROF_SOURCE_DIRS",
				path));
	else if (is_managed && recorded_ns && *recorded_ns && source->mtime_ns > *recorded_ns)
		vec_push(
			caveats,
			xasprintf(
				"'%s' has changed since the recording began, so its lines may have moved; restart the program and sample again",
				path));
	else if (built_ns && source->mtime_ns > built_ns)
		vec_push(
			caveats,
			xasprintf(
				"'%s' is newer than the program, so its lines may have moved; rebuild and sample again",
				path));
}

char *source_file_line(const struct source_file *file, uint32_t number)
{
	return shown_text(number && number <= file->lines.count ? file->lines.items[number - 1]
								: bytes_of(""));
}
