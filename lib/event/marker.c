#include "lib/event/marker.h"

#include "lib/base/io.h"
#include "lib/base/ldcache.h"
#include "lib/base/text.h"
#include "sdt/scan.h"

#include <elf.h>
#include <fnmatch.h>

enum {
	MOST_SUGGESTIONS = 3,
	MOST_NAMED_FILES = 4
};

struct pattern {
	char *provider, *name;
	char *name_without_dashes; /* DTrace writes a double underscore as a dash */
};

void target_files_release(target_files *files)
{
	vec_for(file, files) {
		free(file->path);
		free(file->open_path);
	}
	vec_release(files);
}

void marker_search_release(struct marker_search *search)
{
	vec_for(file, &search->files) {
		close(file->fd);
		sdt_file_release(&file->notes);
		free(file->found_as);
	}
	vec_release(&search->files);
}

static struct pattern pattern_of(const char *text)
{
	SCOPED(buffer_release) struct buffer plain = { 0 };
	const char *colon = strrchr(text, ':'), *name = colon ? colon + 1 : text;

	for (const char *s = name; *s; s++)
		buffer_add(&plain, *s == '-' ? "__" : s, *s == '-' ? 2 : 1);
	return (struct pattern){ colon ? xstrndup(text, colon - text) : xstrdup("*"), xstrdup(name),
				 xstrdup(buffer_text(&plain)) };
}

static void pattern_release(struct pattern *pattern)
{
	free(pattern->provider);
	free(pattern->name);
	free(pattern->name_without_dashes);
}

bool file_is_named(const char *word, const char *path)
{
	const char *base = path_base(path);

	return *word && text_starts_with(base, word) && strchr(".-", base[strlen(word)]);
}

static bool is_match(const struct pattern *p, const struct marker_file *file,
		     const struct sdt_site *site)
{
	if (fnmatch(p->name, site->name, 0) && fnmatch(p->name_without_dashes, site->name, 0))
		return false;
	return !fnmatch(p->provider, site->provider, 0) ||
	       file_is_named(p->provider, file->notes.path) ||
	       file_is_named(p->provider, file->found_as);
}

/* A scan finds other machines' files too, whose registers the kernel would refuse to fetch. */
static bool runs_here(uint16_t machine)
{
#ifdef __aarch64__
	return machine == EM_AARCH64;
#else
	return machine == EM_X86_64 || machine == EM_386;
#endif
}

/* Its position in the search + 1; 0 with errno set if it has no markers that can be probed. */
static size_t add_file(struct marker_search *search, const char *path, const char *open_path)
{
	SCOPED(sdt_file_release) struct sdt_file notes = { 0 };
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(open_path ?: path, &st);

	if (fd < 0)
		return 0;
	vec_for(file, &search->files)
		if (file->notes.stamp.inode == st.st_ino && file->notes.stamp.device == st.st_dev)
			return file - search->files.items + 1;

	SCOPED(drop_memory) char *real = open_path ? NULL : realpath(path, NULL);

	sdt_file_read(&notes, fd, real ?: path);
	errno = notes.sites.count ? ENOEXEC : ENODATA;
	if (!notes.sites.count || !runs_here(notes.machine))
		return 0;
	vec_push(&search->files, (struct marker_file){ MOVE_FD(fd), notes, xstrdup(path) });
	notes = (struct sdt_file){ 0 };
	return search->files.count;
}

static void add_cached(struct marker_search *search, const struct sdt_cache *cache)
{
	vec_for(file, &cache->files)
		if (file->sites.count)
			add_file(search, file->path, NULL);
}

static void load_files(struct marker_search *search)
{
	SCOPED(target_files_release) target_files files = { 0 };
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };

	if (search->has_files)
		return;
	search->has_files = true;
	search->list_target_files(search->context, &files);
	vec_for(file, &files)
		add_file(search, file->path, file->open_path);
	sdt_known_markers(&cache, &search->notifier);
	add_cached(search, &cache);
}

static void scan_once(struct marker_search *search, const char *pattern)
{
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };
	struct sdt_scan_counts counts = { 0 };

	search->has_scanned = true;
	notify(&search->notifier,
	       "%%%s is not in the target or the cache; scanning PATH and the system's libraries once",
	       pattern);
	/* What it finds serves this run even if it cannot be saved. */
	error_free(
		sdt_scan(&(struct sdt_scan_request){ .system = true, .notifier = search->notifier },
			 &cache, &counts));
	add_cached(search, &cache);
}

/* The files to look in: positions in the search. */
struct scope {
	size_t first, end;
};

static void collect(const struct marker_search *search, struct scope scope,
		    const struct pattern *pattern, marker_matches *out)
{
	for (size_t i = scope.first; i < scope.end; i++) {
		const struct marker_file *file = &search->files.items[i];

		vec_for(site, &file->notes.sites)
			if (site->file_offset && is_match(pattern, file, site))
				vec_push(out, (struct marker_match){ file, site });
	}
}

static size_t nearness(const struct pattern *pattern, const struct marker_file *file,
		       const struct sdt_site *site)
{
	bool provider_fits = !fnmatch(pattern->provider, site->provider, 0) ||
			     file_is_named(pattern->provider, file->notes.path);
	size_t name = text_distance(pattern->name_without_dashes, site->name);

	if (name > (strlen(pattern->name) + 1) / 3 &&
	    !(provider_fits && strstr(site->name, pattern->name)))
		return SIZE_MAX;
	return MIN(name, 8) +
	       (provider_fits ? 0 : MIN(text_distance(pattern->provider, site->provider), 4));
}

static struct error *not_found(const struct marker_search *search, struct scope scope,
			       const char *text, const struct pattern *pattern)
{
	SCOPED(string_vec_release) string_vec near = { 0 };
	SCOPED(buffer_release) struct buffer list = { 0 };

	for (size_t distance = 0; distance <= 12; distance++) {
		for (size_t i = scope.first; i < scope.end; i++) {
			vec_for(site, &search->files.items[i].notes.sites) {
				if (near.count == MOST_SUGGESTIONS ||
				    nearness(pattern, &search->files.items[i], site) != distance)
					continue;

				SCOPED(drop_memory)
				char *name = xasprintf("%%%s:%s", site->provider, site->name);

				if (!string_vec_contains(&near, name))
					vec_push(&near, MOVE(name));
			}
		}
	}
	vec_for(name, &near)
		buffer_printf(&list, "%s%s", list.size ? " or " : "", *name);
	if (list.size)
		return error_new(ERROR_USAGE, "there is no marker '%%%s'; did you mean %s?", text,
				 buffer_text(&list));
	return error_new(
		ERROR_USAGE,
		"there is no marker '%%%s'; see 'prof list sdt', add its file with 'prof sdt --scan FILE', or write %%provider:name@FILE",
		text);
}

char *file_locate(const char *name)
{
	SCOPED(string_vec_release) string_vec libraries = { 0 };

	if (strchr(name, '/') || !access(name, F_OK))
		return xstrdup(name);

	char *program = io_find_program(name);

	if (program)
		return program;
	ldcache_list(&libraries);
	vec_for(library, &libraries)
		if (file_is_named(name, *library))
			return MOVE(*library);
	return xstrdup(name);
}

static struct error *scope_of_file(struct marker_search *search, const char *name,
				   struct scope *out)
{
	SCOPED(drop_memory) char *path = file_locate(name);
	size_t position = add_file(search, path, text_starts_with(path, "/proc/") ? path : NULL);

	*out = (struct scope){ position - 1, position };
	if (position)
		return NULL;
	if (errno == ENODATA)
		return error_new(
			ERROR_FAILED,
			"'%s' has no markers; name the program or library that has them, or leave out the @FILE",
			path);
	if (errno == ENOEXEC)
		return error_new(
			ERROR_FAILED,
			"'%s' is for another kind of processor; name a program or library for this machine",
			path);
	return error_advise(error_from_errno(errno, "cannot read '%s'", path),
			    "name the program or library that has the marker");
}

static void tell_of_files(const struct marker_search *search, const char *pattern,
			  const marker_matches *matches)
{
	SCOPED(buffer_release) struct buffer list = { 0 };
	const struct marker_file *last = NULL;
	size_t count = 0;

	vec_for(match, matches) {
		if (match->file != last && count++ < MOST_NAMED_FILES)
			buffer_printf(&list, "%s%s", last ? ", " : "", match->file->notes.path);
		last = match->file;
	}
	if (count > 1)
		notify(&search->notifier,
		       "%%%s is in %zu files, and is probed in each that the target uses: %s%s; add @FILE to choose one",
		       pattern, count, buffer_text(&list),
		       count > MOST_NAMED_FILES ? " and more" : "");
}

struct error *marker_search_find(struct marker_search *search, const char *text, const char *file,
				 marker_matches *out)
{
	SCOPED(pattern_release) struct pattern pattern = pattern_of(text);
	struct scope scope = { 0 };

	if (file) {
		TRY(scope_of_file(search, file, &scope));
	} else {
		load_files(search);
		scope.end = search->files.count;
	}
	collect(search, scope, &pattern, out);
	if (!out->count && !file && !search->has_scanned) {
		scan_once(search, text);
		scope.end = search->files.count;
		collect(search, scope, &pattern, out);
	}
	if (!out->count)
		return not_found(search, scope, text, &pattern);
	tell_of_files(search, text, out);
	return NULL;
}
