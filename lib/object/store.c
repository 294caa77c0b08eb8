#include "lib/object/store.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/object/cache.h"
#include "lib/object/cache_writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <zlib.h>

static const char deleted_suffix[] = " (deleted)";

/*
 * Returns the slot for an identity, which holds NULL if it is new. A non-zero `inode` selects an
 * alias slot, which caches a look-up that had no build ID. Valid until the next call.
 */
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
	object->is_used = true;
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
		identity.size = file->image.size;
		identity.mtime_ns = stat_mtime_ns(&file->stat);
	}
	return identity;
}

/* Returns the object with that identity, adding one if needed. Owns `file`, which may be NULL. */
static struct object *get_or_add(struct object_store *store, const struct object_identity *identity,
				 struct elf_file *file, enum object_problem problem)
{
	struct object **slot = slot_of(store, identity, 0);

	if (*slot && (!file || object_is_readable(*slot))) {
		elf_file_free(file);
		return reuse(store, *slot);
	}

	struct object *object = xcalloc(1, sizeof(*object));

	object->id = store->free_ids.count ? store->free_ids.items[--store->free_ids.count]
					   : store->objects.count + 1;
	*vec_at(&store->objects, object->id - 1) = object;
	object->serial = ++store->serials;
	object->is_used = true;
	object->identity = *identity;
	object->identity.path = xstrdup(identity->path);
	object->file = file;
	object->problem = problem;
	object->cache_writer = store->cache_writer;
	object->notifier = &store->notifier;
	object->other_roots = &store->roots.paths;
	if (store->symfs && !store->roots.paths.count)
		vec_push(&store->roots.paths, xstrdup(store->symfs));
	store->opened += file != NULL;
	return *slot = object;
}

static enum object_problem problem_of(int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return OBJECT_FORBIDDEN;
	return errnum == ENOEXEC || errnum == EINVAL ? OBJECT_NOT_ELF : OBJECT_MISSING;
}

/* Opens our own vDSO, which is the same in every 64-bit process on this kernel. */
static struct elf_file *open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return elf_file_from_memory((struct bytes){
		header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize });
}

char *perf_cache_path(const struct build_id *id, const char *name)
{
	SCOPED(buffer_release) struct buffer hex = { 0 };
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (id->size < 2 || (!folder && !home))
		return NULL;
	buffer_add_hex(&hex, build_id_bytes(id));

	const char *text = buffer_text(&hex);

	return xasprintf("%s%s/.build-id/%.2s/%s/%s", folder ?: home, folder ? "" : "/.debug", text,
			 text + 2, name);
}

/* Appends the paths to try for a recorded file, likeliest first. NULL means our own vDSO. */
static void add_recorded_candidates(const struct object_store *store,
				    const struct object_identity *identity, string_vec *out)
{
	bool is_vdso = identity->kind == OBJECT_VDSO;
	char *cached = perf_cache_path(&identity->build_id, is_vdso ? "vdso" : "elf");

	if (store->symfs && !is_vdso)
		vec_push(out, xasprintf("%s%s", store->symfs, identity->path));
	vec_push(out, is_vdso ? NULL : xstrdup(identity->path));
	if (cached)
		vec_push(out, cached);
}

static bool is_build(const struct elf_file *file, const struct object_identity *wanted)
{
	struct object_identity found = identity_of(file, wanted->kind, wanted->path);

	return build_id_equal(&found.build_id, &wanted->build_id) && found.size == wanted->size &&
	       found.mtime_ns == wanted->mtime_ns;
}

static struct object *find_in_cache(struct object_store *store,
				    const struct object_identity *identity, const char *name)
{
	SCOPED(drop_elf_file) struct elf_file *file = build_cache_find(identity, name);

	if (!file || !is_build(file, identity))
		return NULL;

	struct object *object = get_or_add(store, identity, MOVE(file), OBJECT_FINE);

	object->is_cached_copy = true;
	return object;
}

/* Whether the file may have been stripped since recording. The build ID stays, so check ctime. */
static bool may_be_stripped_since(const struct object_store *store, const struct elf_file *file)
{
	const struct timespec *changed = &file->stat.st_ctim;

	return store->recorded_at_ns && !elf_file_has_dwarf(file) &&
	       changed->tv_sec * NS_PER_S + changed->tv_nsec > *store->recorded_at_ns;
}

struct object *object_store_find(struct object_store *store, const struct object_identity *identity)
{
	struct object *known = *slot_of(store, identity, 0);

	if (known)
		return reuse(store, known);
	if (identity->kind == OBJECT_ANONYMOUS)
		return get_or_add(store, identity, NULL, OBJECT_FINE);

	SCOPED(string_vec_release) string_vec candidates = { 0 };
	enum object_problem problem = OBJECT_MISSING;

	add_recorded_candidates(store, identity, &candidates);
	vec_for(path, &candidates) {
		SCOPED(drop_elf_file)
		struct elf_file *file = *path ? elf_file_open(*path) : open_vdso();

		if (file && is_build(file, identity)) {
			if (may_be_stripped_since(store, file))
				known = find_in_cache(store, identity, CACHED_UNSTRIPPED);
			return known ?: get_or_add(store, identity, MOVE(file), OBJECT_FINE);
		}
		if (problem == OBJECT_MISSING)
			problem = file ? OBJECT_CHANGED : problem_of(errno);
	}
	return find_in_cache(store, identity, CACHED_UNSTRIPPED)
		?: find_in_cache(store, identity, CACHED_STRIPPED)
		?: get_or_add(store, identity, NULL, problem);
}

struct object *object_store_add_image(struct object_store *store, const char *name,
				      struct buffer *image)
{
	struct elf_file *file = elf_file_from_buffer(image);

	if (!file)
		return NULL;
	/* An image has no mtime to identify it without a build ID, so use its CRC as the mtime. */
	if (!file->build_id.size)
		file->stat.st_mtim.tv_sec =
			(time_t)(crc32_z(0, file->image.data, file->image.size) / 2);

	struct object_identity identity = identity_of(file, OBJECT_FILE, name);
	size_t size = file->image.size, serials = store->serials;
	struct object *object = get_or_add(store, &identity, file, OBJECT_FINE);

	if (store->serials > serials)
		store->image_bytes += object->image_bytes = size;
	return object;
}

static struct object *map_vdso(struct object_store *store, const struct record_mmap *mmap)
{
	struct object_identity identity = { .kind = OBJECT_VDSO, .path = "[vdso]" };

	if (mmap->start <= UINT32_MAX)
		return get_or_add(
			store,
			&(struct object_identity){ .kind = OBJECT_ANONYMOUS, .path = "[vdso32]" },
			NULL, OBJECT_FINE);

	identity.build_id = mmap->build_id;
	if (store->origin && identity.build_id.size)
		return object_store_find(store, &identity);
	if (store->origin && !store->origin->this_system)
		return get_or_add(store, &identity, NULL, OBJECT_MISSING);

	struct object *object = *slot_of(store, &identity, 1);

	if (object)
		return reuse(store, object);

	struct elf_file *file = open_vdso();
	struct object_identity found =
		file ? identity_of(file, OBJECT_VDSO, identity.path) : identity;

	object = get_or_add(store, &found, file, file ? OBJECT_FINE : OBJECT_MISSING);
	return *slot_of(store, &identity, 1) = object;
}

static bool is_anonymous(const char *path)
{
	return *path != '/' || text_starts_with(path, "//") ||
	       text_starts_with(path, "/dev/zero") || text_starts_with(path, "/anon_hugepage") ||
	       text_starts_with(path, "/SYSV");
}

static struct object *map_anonymous(struct object_store *store, const char *path)
{
	struct object_identity identity = { .kind = OBJECT_ANONYMOUS,
					    .path = *path == '[' ? path : "[anon]" };

	return get_or_add(store, &identity, NULL, OBJECT_FINE);
}

/* A mapping whose file is being looked for. */
struct request {
	const struct record_mmap *mmap;
	const char *path;
	uint64_t mapped_by_ns; /* the latest wall-clock time at which the mmap can have happened */
	bool is_from_symfs;    /* the candidate is under --symfs, so its inode is not checked */
};

/* For a record without a build ID: whether `st` can describe the file that was mapped. */
static bool is_same_inode(const struct request *request, const struct stat *st)
{
	uint64_t written_ns = stat_mtime_ns(st);

	/*
	 * Inode numbers are reused at once, so reject a file written after the mmap. An mtime in
	 * the future proves nothing.
	 */
	return request->is_from_symfs ||
	       (st->st_ino == request->mmap->inode &&
		(written_ns <= request->mapped_by_ns || written_ns > clock_wall_ns()));
}

/* Whether FS_IOC_GETVERSION shows that the inode number was reused. Not all file systems say. */
static bool is_other_generation(const char *path, uint32_t generation)
{
	struct stat st;
	SCOPED(drop_fd) int fd = generation ? io_open_regular(path, &st) : -1;
	long found = 0;

	return fd >= 0 && !ioctl(fd, FS_IOC_GETVERSION, &found) && (uint32_t)found != generation;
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
		if (*problem <= OBJECT_MISSING)
			*problem = problem_of(errno);
		return NULL;
	}

	struct object_identity found = identity_of(file, OBJECT_FILE, request->path);

	if (wanted->size ? !build_id_equal(&found.build_id, wanted)
			 : !is_same_inode(request, &file->stat)) {
		if (*problem <= OBJECT_MISSING)
			*problem = OBJECT_CHANGED;
		return NULL;
	}

	struct object *object = get_or_add(store, &found, MOVE(file), OBJECT_FINE);

	if (alias.mtime_ns)
		*slot_of(store, &alias, st.st_ino) = object;
	return object;
}

/* Finds a recorded mapping's file. Without a build ID, it must be in --symfs or the same inode. */
static struct object *map_recorded_file(struct object_store *store, struct request request)
{
	struct object_identity identity = { .path = request.path,
					    .build_id = request.mmap->build_id };
	enum object_problem problem = OBJECT_FINE;
	struct object *object = NULL;

	if (identity.build_id.size)
		return object_store_find(store, &identity);
	if (store->symfs) {
		SCOPED(drop_memory) char *copy = xasprintf("%s%s", store->symfs, request.path);

		request.is_from_symfs = true;
		object = try_candidate(store, &request, copy, &problem);
	} else if (!store->origin->other_host && request.mmap->inode) {
		if (is_other_generation(request.path, request.mmap->generation))
			problem = OBJECT_CHANGED;
		else
			object = try_candidate(store, &request, request.path, &problem);
	}
	return object ?: get_or_add(store, &identity, NULL, problem ?: OBJECT_MISSING);
}

static struct object *map_file(struct object_store *store, uint32_t pid,
			       const struct request *request)
{
	const struct record_mmap *mmap = request->mmap;
	struct object_identity identity = { .path = request->path, .build_id = mmap->build_id };
	struct object *object = mmap->build_id.size ? *slot_of(store, &identity, 0) : NULL;
	SCOPED(string_vec_release) string_vec candidates = { 0 };
	enum object_problem problem = OBJECT_FINE;

	bool is_known = object && object_is_readable(object);

	/*
	 * Hold the root even if the file is known. A container's shell then gives us the root in
	 * which to find short-lived programs that exit before their records are read.
	 */
	if (!is_known || pid != store->last_pid)
		roots_hold(&store->roots, pid);
	store->last_pid = pid;
	if (is_known)
		return reuse(store, object);
	/* Try the path in the process's root and in ours, then links to deleted files. */
	vec_push(&candidates, xasprintf("/proc/%u/root%s", pid, request->path));
	vec_push(&candidates, xstrdup(request->path));
	size_t by_name = candidates.count;

	vec_push(&candidates, xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mmap->start,
					mmap->start + mmap->size));
	vec_push(&candidates, xasprintf("/proc/%u/exe", pid));
	/* If the process has exited, it may have shared a container with one seen earlier. */
	vec_for(root, &store->roots.paths)
		vec_push(&candidates, xasprintf("%s%s", *root, request->path));
	vec_for(candidate, &candidates) {
		/* Report problems only for the file's own path; /proc fallbacks would mislead. */
		enum object_problem ignored = OBJECT_FINE;

		object =
			try_candidate(store, request, *candidate,
				      candidate < candidates.items + by_name ? &problem : &ignored);
		if (object)
			return object;
	}
	return get_or_add(store, &identity, NULL, problem);
}

struct object *object_store_map(struct object_store *store, uint32_t pid, uint64_t time_ns,
				const struct record_mmap *mmap)
{
	SCOPED(drop_memory) char *path = xstrndup(mmap->path.data, mmap->path.size);

	if (!strcmp(path, "[vdso]"))
		return map_vdso(store, mmap);
	if (is_anonymous(path))
		return map_anonymous(store, path);
	if (text_ends_with(path, deleted_suffix))
		path[strlen(path) - strlen(deleted_suffix)] = 0;

	struct request request = { .mmap = mmap, .path = path, .mapped_by_ns = UINT64_MAX };

	if (store->origin)
		request.mapped_by_ns = store->origin->written_ns;
	else if (time_ns)
		request.mapped_by_ns = clock_wall_ns() - (clock_now_ns() - time_ns);

	struct object *object =
		store->origin ? map_recorded_file(store, request) : map_file(store, pid, &request);

	/* A memfd that is not ELF is JIT code: some JITs map one twice, to write and to execute. */
	return !object->file && text_starts_with(path, "/memfd:") ? map_anonymous(store, path)
								  : object;
}

static bool is_needed(const struct object *object)
{
	return object && (object->is_used || object->holders);
}

static void drop_unneeded_keys(struct object_store *store)
{
	SCOPED(interner_release) struct interner old = store->keys;
	size_t count = store->by_key.count;

	store->keys = (struct interner){ 0 };
	for (uint32_t id = 1; id < count; id++)
		if (is_needed(store->by_key.items[id]))
			store->by_key.items[interner_add(&store->keys, interner_get(&old, id))] =
				store->by_key.items[id];
	store->by_key.count = MIN(count, interner_end(&store->keys));
}

void object_store_sweep(struct object_store *store,
			void (*forget)(void *context, const struct object *object), void *context)
{
	if (store->cache_writer)
		cache_writer_mark_used(store->cache_writer);
	roots_sweep(&store->roots);
	drop_unneeded_keys(store);
	vec_for(slot, &store->objects) {
		struct object *object = *slot;

		if (is_needed(object)) {
			object->is_used = false;
		} else if (object) {
			forget(context, object);
			store->image_bytes -= object->image_bytes;
			vec_push(&store->free_ids, object->id);
			object_free(MOVE(*slot));
		}
	}
}

void object_store_release(struct object_store *store)
{
	cache_writer_free(MOVE(store->cache_writer));
	vec_for(object, &store->objects)
		if (*object)
			object_free(*object);
	roots_release(&store->roots);
	vec_release(&store->free_ids);
	vec_release(&store->objects);
	vec_release(&store->by_key);
	interner_release(&store->keys);
}
