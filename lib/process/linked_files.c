#include "lib/process/linked_files.h"

#include "lib/arch/host.h"
#include "lib/base/ldcache.h"
#include "lib/base/text.h"
#include "lib/object/abi.h"

enum {
	MAX_FILES = 4096,
	MAX_WORDS = 32,
	MAX_SCRIPT_DEPTH = 4
};

struct search {
	string_vec *files;
	string_vec system;		/* the paths in ld.so.cache */
	VEC(const char *) system_names; /* the base name of each path in `system` */
	string_vec inherited; /* DT_RPATH and LD_LIBRARY_PATH folders, searched for every library */
};

static void add_file(struct search *search, const char *path)
{
	if (search->files->count < MAX_FILES && !string_vec_contains(search->files, path))
		vec_push(search->files, xstrdup(path));
}

static void add_program(struct search *search, const char *word, int depth)
{
	SCOPED(drop_memory) char *path = io_find_program(word);
	SCOPED(string_vec_release) string_vec words = { 0 };
	char line[256] = { 0 };
	struct stat st;
	SCOPED(drop_fd) int fd = path && !access(path, X_OK) ? io_open_regular(path, &st) : -1;

	if (fd < 0 || io_read(fd, line, sizeof(line) - 1) < 2)
		return;
	if (!text_starts_with(line, "#!")) {
		add_file(search, path);
		return;
	}
	line[strcspn(line, "\r\n")] = 0;
	string_vec_split(&words, line + 2, " \t");
	for (size_t i = 0; i < words.count && depth < MAX_SCRIPT_DEPTH; i++)
		add_program(search, words.items[i], depth + 1);
}

static void add_folders(string_vec *out, const struct elf_file *file, int64_t tag, const char *path)
{
	SCOPED(string_vec_release) string_vec lists = { 0 }, folders = { 0 };
	SCOPED(drop_memory) char *real = realpath(path, NULL) ?: xstrdup(path);

	elf_file_dynamic_strings(file, tag, &lists);
	vec_for(list, &lists)
		string_vec_split(&folders, *list, ":");
	vec_for(folder, &folders) {
		size_t origin = text_starts_with(*folder, "$ORIGIN")	 ? strlen("$ORIGIN")
				: text_starts_with(*folder, "${ORIGIN}") ? strlen("${ORIGIN}")
									 : 0;

		vec_push(out, xasprintf("%.*s%s", origin ? (int)(path_base(real) - real) : 0, real,
					*folder + origin));
	}
}

/* The loader ignores a file of the right name that has another ABI, and goes on searching. */
static bool add_if_loadable(struct search *search, const char *path, struct elf_abi abi)
{
	bool is_loadable = elf_abi_equal(elf_abi_of_path(path), abi);

	if (is_loadable)
		add_file(search, path);
	return is_loadable;
}

static bool add_from(struct search *search, const string_vec *folders, const char *name,
		     struct elf_abi abi)
{
	vec_for(folder, folders) {
		SCOPED(drop_memory) char *path = xasprintf("%s/%s", *folder, name);

		if (add_if_loadable(search, path, abi))
			return true;
	}
	return false;
}

/* Looks in ld.so.cache or, if there is none as in a small container, in the default folders. */
static void add_from_system(struct search *search, const char *name, struct elf_abi abi)
{
	SCOPED(string_vec_release) string_vec folders = { 0 };

	for (size_t i = 0; i < search->system_names.count; i++)
		if (!strcmp(search->system_names.items[i], name))
			add_if_loadable(search, search->system.items[i], abi);
	if (search->system.count)
		return;
	string_vec_split(&folders,
			 "/lib/" HOST_TRIPLET ":/usr/lib/" HOST_TRIPLET
			 ":/lib64:/usr/lib64:" HOST_32_BIT_FOLDERS ":/lib:/usr/lib",
			 ":");
	add_from(search, &folders, name, abi);
}

static void add_library(struct search *search, const string_vec *own_folders, const char *name,
			struct elf_abi abi)
{
	if (strchr(name, '/'))
		add_if_loadable(search, name, abi);
	else if (!add_from(search, &search->inherited, name, abi) &&
		 !add_from(search, own_folders, name, abi))
		add_from_system(search, name, abi);
}

static void add_needed(struct search *search, const char *path)
{
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);
	SCOPED(string_vec_release) string_vec needed = { 0 }, own_folders = { 0 };

	if (!file)
		return;
	add_folders(&search->inherited, file, DT_RPATH, path);
	add_folders(&own_folders, file, DT_RUNPATH, path);
	elf_file_dynamic_strings(file, DT_NEEDED, &needed);
	vec_for(name, &needed)
		add_library(search, &own_folders, *name, elf_abi_of(file));
}

void programs_of_command(char *const *argv, string_vec *out)
{
	for (int i = 0; i < MAX_WORDS && argv[i]; i++)
		add_program(&(struct search){ .files = out }, argv[i], 0);
}

void linked_files_of_command(char *const *argv, string_vec *out)
{
	SCOPED(string_vec_release) string_vec preloaded = { 0 }, none = { 0 };
	struct search search = { .files = out };

	programs_of_command(argv, out);
	ldcache_list(&search.system);
	vec_for(path, &search.system)
		vec_push(&search.system_names, path_base(*path));
	string_vec_split(&search.inherited, getenv("LD_LIBRARY_PATH") ?: "", ":;");
	string_vec_split(&preloaded, getenv("LD_PRELOAD") ?: "", ": ");
	for (size_t i = 0, programs = out->count; i < programs; i++)
		vec_for(name, &preloaded)
			add_library(&search, &none, *name, elf_abi_of_path(out->items[i]));
	for (size_t i = 0; i < out->count; i++)
		add_needed(&search, out->items[i]);
	vec_release(&search.system_names);
	string_vec_release(&search.system);
	string_vec_release(&search.inherited);
}
