#include "lib/probe/marker.h"

#include "lib/arch/host.h"
#include "lib/base/io.h"
#include "lib/base/ldcache.h"
#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/object/abi.h"
#include "sdt/scan.h"

#include <elf.h>
#include <fnmatch.h>

enum {
	MAX_SUGGESTIONS = 3,
	MAX_NAMED_FILES = 4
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

struct marker_search marker_search_of(void (*list_target_files)(void *context, target_files *out),
				      void *context, struct notifier notifier)
{
	return (struct marker_search){ .notifier = notifier,
				       .list_target_files = list_target_files,
				       .context = context };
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

/* A scan also finds files for other CPUs, whose registers the kernel would refuse to fetch. */
static bool runs_here(uint16_t machine)
{
	return machine == HOST_MACHINE || machine == HOST_COMPAT_MACHINE;
}

/*
 * Returns the file's position in the search + 1, or 0 with errno set if it has no usable markers.
 */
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

static void note_target_machine(struct marker_search *search, const target_files *files)
{
	search->knows_target_machine = true;
	vec_for(file, files) {
		uint16_t machine = elf_abi_of_path(file->open_path ?: file->path).machine;

		if (machine && search->target_machine && machine != search->target_machine) {
			search->target_machine = EM_NONE;
			return;
		}
		search->target_machine = machine ?: search->target_machine;
	}
}

static void load_files(struct marker_search *search)
{
	SCOPED(target_files_release) target_files files = { 0 };
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };

	if (search->has_files)
		return;
	search->has_files = true;
	search->list_target_files(search->context, &files);
	if (!search->knows_target_machine)
		note_target_machine(search, &files);
	vec_for(file, &files)
		add_file(search, file->path, file->open_path);
	search->target_file_count = search->files.count;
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
	/* The scan's results serve this run even if the cache cannot be saved. */
	error_free(
		sdt_scan(&(struct sdt_scan_request){ .system = true, .notifier = search->notifier },
			 &cache, &counts));
	add_cached(search, &cache);
}

/* A scope is the files to look in, as positions in the search. */
static void scope_of_all(const struct marker_search *search, id_vec *scope)
{
	while (scope->count < search->files.count)
		vec_push(scope, scope->count);
}

static void collect(const struct marker_search *search, const id_vec *scope,
		    const struct pattern *pattern, marker_matches *out)
{
	vec_for(position, scope) {
		const struct marker_file *file = &search->files.items[*position];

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

static struct error *not_found(const struct marker_search *search, const id_vec *scope,
			       const char *text, const struct pattern *pattern)
{
	SCOPED(string_vec_release) string_vec near = { 0 };
	SCOPED(buffer_release) struct buffer list = { 0 };

	for (size_t distance = 0; distance <= 12; distance++) {
		vec_for(position, scope) {
			const struct marker_file *file = &search->files.items[*position];

			vec_for(site, &file->notes.sites) {
				if (near.count == MAX_SUGGESTIONS ||
				    nearness(pattern, file, site) != distance)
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

static void locate_libraries(const char *name, string_vec *out)
{
	SCOPED(string_vec_release) string_vec libraries = { 0 };
	SCOPED(map_release) struct map abis = { 0 };
	size_t first = out->count;

	ldcache_list(&libraries);
	vec_for(library, &libraries) {
		if (!file_is_named(name, *library))
			continue;

		struct elf_abi abi = elf_abi_of_path(*library);

		if (!abi.machine || map_get(&abis, pair_key(abi.machine, abi.elf_class)))
			continue;
		map_put(&abis, pair_key(abi.machine, abi.elf_class), true);
		vec_push(out, MOVE(*library));
		if (elf_abi_equal(abi, elf_abi_host())) {
			char *own = vec_last(out);

			vec_last(out) = out->items[first];
			out->items[first] = own;
		}
	}
}

void file_locate(const char *name, string_vec *out)
{
	size_t before = out->count;

	if (!strchr(name, '/') && access(name, F_OK)) {
		char *program = io_find_program(name);

		if (program)
			vec_push(out, program);
		else
			locate_libraries(name, out);
	}
	if (out->count == before)
		vec_push(out, xstrdup(name));
}

/*
 * A library's name selects its copies for all ABIs, since the target may start programs of any ABI,
 * and a probe in a file that no process maps costs nothing.
 */
static struct error *scope_of_file(struct marker_search *search, const char *name, id_vec *scope)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };
	const char *path = name;

	file_locate(name, &paths);
	/* Go backwards, so that `path` and errno end up describing the first path. */
	for (size_t i = paths.count; i--;) {
		path = paths.items[i];

		size_t position =
			add_file(search, path, text_starts_with(path, "/proc/") ? path : NULL);

		if (position)
			vec_push(scope, position - 1);
	}
	if (scope->count)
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

static void warn_of_several_files(const struct marker_search *search, const char *pattern,
				  const marker_matches *matches)
{
	SCOPED(buffer_release) struct buffer list = { 0 };
	const struct marker_file *last = NULL;
	size_t count = 0;

	vec_for(match, matches) {
		if ((size_t)(match->file - search->files.items) >= search->target_file_count)
			continue;
		if (match->file != last && count++ < MAX_NAMED_FILES)
			buffer_printf(&list, "%s%s", last ? ", " : "", match->file->notes.path);
		last = match->file;
	}
	if (count > 1)
		notify(&search->notifier,
		       "%%%s is in %zu of the target's files, and is probed in each: %s%s; add @FILE to choose one",
		       pattern, count, buffer_text(&list),
		       count > MAX_NAMED_FILES ? " and more" : "");
}

static void warn_if_not_loadable(struct marker_search *search, const char *pattern,
				 const marker_matches *matches)
{
	SCOPED(target_files_release) target_files files = { 0 };

	if (!search->knows_target_machine) {
		search->list_target_files(search->context, &files);
		note_target_machine(search, &files);
	}
	vec_for(match, matches)
		if (!search->target_machine || match->file->notes.machine == search->target_machine)
			return;
	notify(&search->notifier,
	       "%%%s is in '%s', which a %d-bit target cannot load, so only other programs that it starts can hit it",
	       pattern, matches->items[0].file->notes.path,
	       search->target_machine == EM_386 ? 32 : 64);
}

struct error *marker_search_find(struct marker_search *search, const char *text, const char *file,
				 marker_matches *out)
{
	SCOPED(pattern_release) struct pattern pattern = pattern_of(text);
	SCOPED(drop_vec) id_vec scope = { 0 };

	if (file) {
		TRY(scope_of_file(search, file, &scope));
	} else {
		load_files(search);
		scope_of_all(search, &scope);
	}
	collect(search, &scope, &pattern, out);
	if (!out->count && !file && !search->has_scanned) {
		scan_once(search, text);
		scope_of_all(search, &scope);
		collect(search, &scope, &pattern, out);
	}
	if (!out->count)
		return not_found(search, &scope, text, &pattern);
	if (!file)
		warn_of_several_files(search, text, out);
	warn_if_not_loadable(search, text, out);
	return NULL;
}
