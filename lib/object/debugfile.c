#include "lib/object/debugfile.h"

#include "lib/base/text.h"

#include <zlib.h>

struct search {
	struct bytes build_id;
	uint32_t checksum; /* the CRC from .gnu_debuglink; compared if there is no build ID */
	const char *owner;
	const struct notifier *notifier;
	const string_vec *other_roots;
	string_vec roots;
	string_vec candidates;
};

static void search_release(struct search *search)
{
	string_vec_release(&search->roots);
	string_vec_release(&search->candidates);
}

static void add_build_id_candidates(struct search *search)
{
	SCOPED(buffer_release) struct buffer hex = { 0 };

	string_vec_split(&search->roots, getenv("PROF_DEBUG_DIRS") ?: "", ":");
	vec_push(&search->roots, xstrdup("/usr/lib/debug"));
	if (search->build_id.size < 2)
		return;
	buffer_add_hex(&hex, search->build_id);

	const char *id = buffer_text(&hex);

	vec_for(root, &search->roots)
		vec_push(&search->candidates,
			 xasprintf("%s/.build-id/%.2s/%s.debug", *root, id, id + 2));
}

static bool is_match(const struct search *search, const struct elf_file *candidate)
{
	if (search->build_id.size)
		return bytes_equal(candidate->build_id, search->build_id);
	return crc32_z(0, candidate->image.data, candidate->image.size) == search->checksum;
}

/* Repeats each candidate path under the root of each container, or under --symfs. */
static void add_candidates_in_other_roots(struct search *search)
{
	size_t count = search->candidates.count;

	vec_for(root, search->other_roots)
		for (size_t i = 0; i < count; i++)
			if (strcmp(search->candidates.items[i], search->owner) != 0)
				vec_push(&search->candidates,
					 xasprintf("%s%s", *root, search->candidates.items[i]));
}

static struct elf_file *open_first_match(struct search *search, char **found_at)
{
	if (search->other_roots)
		add_candidates_in_other_roots(search);
	vec_for(path, &search->candidates) {
		/* .gnu_debuglink may give the binary's own name; skip the binary itself. */
		if (!strcmp(*path, search->owner))
			continue;

		SCOPED(drop_elf_file) struct elf_file *candidate = elf_file_open(*path);

		if (!candidate)
			continue;
		if (is_match(search, candidate)) {
			if (found_at)
				*found_at = MOVE(*path);
			return MOVE(candidate);
		}
		notify(search->notifier,
		       "ignoring the debug file '%s': its %s does not match '%s'; install the one from the same build",
		       *path, search->build_id.size ? "build ID" : "checksum", search->owner);
	}
	return NULL;
}

struct elf_file *debug_file_find_in_roots(const struct elf_file *file, const char *path,
					  const string_vec *other_roots,
					  const struct notifier *notifier, char **found_at)
{
	SCOPED(search_release)
	struct search search = { .build_id = file->build_id,
				 .owner = path,
				 .other_roots = other_roots,
				 .notifier = notifier };
	struct cursor c = cursor_of(elf_file_section_bytes(file, ".gnu_debuglink"));
	const char *link = cursor_string(&c);
	int folder = (int)(path_base(path) - path);

	cursor_take(&c, -(strlen(link) + 1) % 4, 1);
	search.checksum = cursor_u32(&c);
	add_build_id_candidates(&search);
	if (!c.overrun) {
		vec_push(&search.candidates, xasprintf("%.*s%s", folder, path, link));
		vec_push(&search.candidates, xasprintf("%.*s.debug/%s", folder, path, link));
		vec_for(root, &search.roots)
			vec_push(&search.candidates,
				 xasprintf("%s%.*s%s", *root, folder, path, link));
	}
	return open_first_match(&search, found_at);
}

struct elf_file *debug_file_fetch(struct debug_server *server, struct bytes build_id,
				  const char *path, char **found_at)
{
	SCOPED(search_release)
	struct search search = { .build_id = build_id,
				 .owner = path,
				 .notifier = &server->warnings };
	char *downloaded = debug_server_fetch(server, build_id, path);

	if (downloaded)
		vec_push(&search.candidates, downloaded);
	return open_first_match(&search, found_at);
}

struct elf_file *debug_file_find_shared(const struct elf_file *file, const char *path,
					const string_vec *other_roots,
					const struct notifier *notifier,
					struct debug_server *server)
{
	struct cursor c = cursor_of(elf_file_section_bytes(file, ".gnu_debugaltlink"));
	const char *link = cursor_string(&c);
	SCOPED(search_release)
	struct search search = { .build_id = cursor_bytes(&c, c.left),
				 .other_roots = other_roots,
				 .owner = path,
				 .notifier = notifier };

	if (!search.build_id.size)
		return NULL;

	/* Resolve a relative link from the real file, not from its .build-id symlink. */
	SCOPED(drop_memory) char *real = realpath(path, NULL) ?: xstrdup(path);
	int folder = *link == '/' ? 0 : (int)(path_base(real) - real);

	add_build_id_candidates(&search);
	vec_push(&search.candidates, xasprintf("%.*s%s", folder, real, link));
	return open_first_match(&search, NULL)
		       ?: server ? debug_file_fetch(server, search.build_id, link, NULL)
				 : NULL;
}
