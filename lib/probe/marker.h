/* Finds the sites that %provider:name stands for. */
#pragma once

#include "lib/base/error.h"
#include "sdt/note.h"

/* A file that the target uses. */
struct target_file {
	char *path;	 /* in the target's mount namespace */
	char *open_path; /* the path for prof to open; NULL means `path` */
};

typedef VEC(struct target_file) target_files;

void target_files_release(target_files *files);

/* Whether `word` is a short name for the file, as libstdc++ is for libstdc++.so.6.0.30. */
bool file_is_named(const char *word, const char *path);

/*
 * Appends the paths for what follows an @: at least one. A bare name may be a program on PATH, or a
 * library, of which the system may have one for each ABI. The host's ABI comes first.
 */
void file_locate(const char *name, string_vec *out);

/* An open ELF file, and its SDT notes as read from the file rather than the cache. */
struct marker_file {
	int fd;
	struct sdt_file notes;
	char *found_as; /* the path that led to it, which may be a symbolic link */
};

/* The files that have been searched for markers so far. */
struct marker_search {
	struct notifier notifier;
	void (*list_target_files)(void *context, target_files *out);
	void *context;

	VEC(struct marker_file) files;
	size_t target_file_count; /* the first of `files` are the target's */
	bool has_files, has_scanned, knows_target_machine;
	uint16_t target_machine; /* of all the target's files; EM_NONE if they differ */
};

/*
 * Starts a search. `list_target_files` is called with `context` if the target's files are needed.
 */
struct marker_search marker_search_of(void (*list_target_files)(void *context, target_files *out),
				      void *context, struct notifier notifier);

struct marker_match {
	const struct marker_file *file;
	const struct sdt_site *site;
};

typedef VEC(struct marker_match) marker_matches;

/*
 * Appends the sites for `pattern`, which has no leading %, in `file` or, if that is NULL, in the
 * target's files and all cached ones. Fails if there is none. Valid until the next search.
 */
struct error *marker_search_find(struct marker_search *search, const char *pattern,
				 const char *file, marker_matches *out);
void marker_search_release(struct marker_search *search);
