#include "lib/object/store.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <inttypes.h>
#include <sys/auxv.h>

static const char deleted_suffix[] = " (deleted)";

/* The slot for an identity, which holds NULL if it is new. Valid until the next call. */
static struct object **slot_of(struct object_store *store, const struct object_identity *identity,
			       uint64_t inode)
{
	SCOPED(buffer_release) struct buffer key = { 0 };

	buffer_add_byte(&key, identity->kind);
	buffer_add_blob(&key, build_id_bytes(&identity->build_id));
	buffer_add_varint(&key, identity->size);
	buffer_add_varint(&key, identity->mtime_ns);
	buffer_add_varint(&key, inode);
	buffer_add_text(&key, identity->path);
	return vec_at(&store->by_key, interner_add(&store->keys, buffer_bytes(&key)));
}

static struct object *reuse(struct object_store *store, struct object *object)
{
	store->reused += object->file != NULL;
	return object;
}

static struct object_identity identity_of(const struct elf_file *file, enum object_kind kind,
					  const char *path)
{
	struct object_identity identity = { .kind = kind,
					    .path = path,
					    .build_id = build_id_of(file->build_id) };

	if (!identity.build_id.size) {
		identity.size = file->stat.st_size;
		identity.mtime_ns = stat_mtime_ns(&file->stat);
	}
	return identity;
}

/* The object of that identity, made if need be. Takes over `file`, which may be NULL. */
static struct object *adopt(struct object_store *store, const struct object_identity *identity,
			    struct elf_file *file, enum object_problem problem)
{
	struct object **slot = slot_of(store, identity, 0);

	if (*slot && (!file || object_is_readable(*slot))) {
		elf_file_free(file);
		return reuse(store, *slot);
	}

	struct object *object = xcalloc(1, sizeof(*object));

	vec_push(&store->objects, object);
	object->id = store->objects.count;
	object->identity = *identity;
	object->identity.path = xstrdup(identity->path);
	object->file = file;
	object->problem = problem;
	object->notifier = &store->notifier;
	store->opened += file != NULL;
	return *slot = object;
}

static enum object_problem problem_of(int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return OBJECT_FORBIDDEN;
	return errnum == ENOEXEC || errnum == EINVAL ? OBJECT_NOT_ELF : OBJECT_MISSING;
}

/* Every 64-bit process has the vDSO that we have. */
static struct elf_file *open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return elf_file_from_memory((struct bytes){
		header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize });
}

struct object *object_store_find(struct object_store *store, const struct object_identity *identity)
{
	struct object *known = *slot_of(store, identity, 0);

	if (known)
		return reuse(store, known);
	if (identity->kind == OBJECT_ANONYMOUS)
		return adopt(store, identity, NULL, OBJECT_FINE);

	SCOPED(drop_elf_file)
	struct elf_file *file =
		identity->kind == OBJECT_VDSO ? open_vdso() : elf_file_open(identity->path);

	if (!file)
		return adopt(store, identity, NULL, problem_of(errno));

	struct object_identity found = identity_of(file, identity->kind, identity->path);

	if (!build_id_equal(&found.build_id, &identity->build_id) || found.size != identity->size ||
	    found.mtime_ns != identity->mtime_ns)
		return adopt(store, identity, NULL, OBJECT_CHANGED);
	return adopt(store, identity, MOVE(file), OBJECT_FINE);
}

static struct object *map_vdso(struct object_store *store, const struct record_mmap *mmap)
{
	struct object_identity identity = { .kind = OBJECT_VDSO, .path = "[vdso]" };

	if (mmap->start <= UINT32_MAX)
		return adopt(
			store,
			&(struct object_identity){ .kind = OBJECT_ANONYMOUS, .path = "[vdso32]" },
			NULL, OBJECT_FINE);

	struct object *object = *slot_of(store, &identity, 1);

	if (object)
		return reuse(store, object);

	struct elf_file *file = open_vdso();
	struct object_identity found =
		file ? identity_of(file, OBJECT_VDSO, identity.path) : identity;

	object = adopt(store, &found, file, file ? OBJECT_FINE : OBJECT_MISSING);
	return *slot_of(store, &identity, 1) = object;
}

static bool is_anonymous(const char *path)
{
	return *path != '/' || text_starts_with(path, "//") ||
	       text_starts_with(path, "/dev/zero") || text_starts_with(path, "/anon_hugepage") ||
	       text_starts_with(path, "/SYSV");
}

/* A mapping in a live process, and the ways to reach its file. */
struct request {
	const struct record_mmap *mmap;
	const char *path;
	uint64_t time_ns;
};

/* Whether a file with this status can be the one that was mapped without a build ID. */
static bool is_same_inode(const struct request *request, const struct stat *st)
{
	if (st->st_ino != request->mmap->inode)
		return false;
	if (!request->time_ns)
		return true;

	/* Inode numbers are reused at once, so a file written since then is another file. */
	uint64_t now_ns = clock_wall_ns(), mapped_ns = now_ns - (clock_now_ns() - request->time_ns);
	uint64_t written_ns = stat_mtime_ns(st);

	return written_ns <= mapped_ns || written_ns > now_ns;
}

static struct object *try_candidate(struct object_store *store, const struct request *request,
				    const char *candidate, enum object_problem *problem)
{
	const struct build_id *wanted = &request->mmap->build_id;
	struct object_identity alias = { .path = request->path };
	struct stat st;

	if (!wanted->size && !stat(candidate, &st) && is_same_inode(request, &st)) {
		alias.size = st.st_size;
		alias.mtime_ns = stat_mtime_ns(&st);

		struct object *known = *slot_of(store, &alias, st.st_ino);

		if (known)
			return reuse(store, known);
	}

	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(candidate);

	if (!file) {
		*problem = *problem ?: problem_of(errno);
		return NULL;
	}

	struct object_identity found = identity_of(file, OBJECT_FILE, request->path);

	if (wanted->size ? !build_id_equal(&found.build_id, wanted)
			 : !is_same_inode(request, &file->stat)) {
		*problem = *problem ?: OBJECT_CHANGED;
		return NULL;
	}

	struct object *object = adopt(store, &found, MOVE(file), OBJECT_FINE);

	if (alias.mtime_ns)
		*slot_of(store, &alias, request->mmap->inode) = object;
	return object;
}

static struct object *map_file(struct object_store *store, uint32_t pid,
			       const struct request *request)
{
	const struct record_mmap *mmap = request->mmap;
	struct object_identity identity = { .path = request->path, .build_id = mmap->build_id };
	struct object *object = mmap->build_id.size ? *slot_of(store, &identity, 0) : NULL;
	SCOPED(string_vec_release) string_vec candidates = { 0 };
	enum object_problem problem = OBJECT_FINE;

	if (object && object_is_readable(object))
		return reuse(store, object);
	/* Its name, that name in the process's own root, and then what reaches deleted files. */
	vec_push(&candidates, xstrdup(request->path));
	vec_push(&candidates, xasprintf("/proc/%u/root%s", pid, request->path));
	vec_push(&candidates, xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mmap->start,
					mmap->start + mmap->size));
	vec_push(&candidates, xasprintf("/proc/%u/exe", pid));
	vec_for(candidate, &candidates) {
		object = try_candidate(store, request, *candidate, &problem);
		if (object)
			return object;
	}
	return adopt(store, &identity, NULL, problem);
}

struct object *object_store_map(struct object_store *store, uint32_t pid, uint64_t time_ns,
				const struct record_mmap *mmap)
{
	SCOPED(drop_memory) char *path = xstrndup(mmap->path.data, mmap->path.size);

	if (!strcmp(path, "[vdso]"))
		return map_vdso(store, mmap);
	if (is_anonymous(path))
		return adopt(store,
			     &(struct object_identity){ .kind = OBJECT_ANONYMOUS,
							.path = *path == '[' ? path : "[anon]" },
			     NULL, OBJECT_FINE);
	if (text_ends_with(path, deleted_suffix))
		path[strlen(path) - strlen(deleted_suffix)] = 0;
	return map_file(store, pid, &(struct request){ mmap, path, time_ns });
}

void object_store_release(struct object_store *store)
{
	vec_for(object, &store->objects)
		object_free(*object);
	vec_release(&store->objects);
	vec_release(&store->by_key);
	interner_release(&store->keys);
}
