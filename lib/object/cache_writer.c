#include "lib/object/cache_writer.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/object/cache.h"
#include "lib/object/compressed.h"
#include "lib/object/debugfile.h"
#include "lib/object/split_dwarf.h"

enum {
	LARGE_SYSTEM_FILE = 1 << 20,
	MANY_ADDRESSES = 256,
};

/*
 * One object to copy. libelf handles are not thread-safe, so the copying thread reads only the
 * immutable members of these elf_files, and opens its own handles when it has to parse a file.
 */
struct job {
	struct object *object; /* only the main thread may use it */
	struct object_identity identity;
	const struct elf_file *file, *debug_file;
	bool is_unstripped;
	char *debug_path;
	string_vec other_roots;
};

struct cache_writer {
	bool unwinds_later;
	id_vec added;		      /* by object id: its serial */
	VEC(struct object *) waiting; /* not queued until the recording proves worth caching for */
	size_t addresses;
	bool is_worthwhile;
	bool has_thread;
	pthread_t thread;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t wakeup;
	VEC(struct job) jobs;
	size_t next_job;
	struct object *in_work;
	bool is_ending;
};

static void job_release(struct job *job)
{
	free(job->debug_path);
	string_vec_release(&job->other_roots);
}

static void add_split_dwarf(struct cache_entry *entry, const struct job *job, struct elf_file *file)
{
	const struct split_search search = { .path = job->identity.path,
					     .debug_path = job->debug_path,
					     .other_roots = &job->other_roots };
	SCOPED(drop_elf_file) struct elf_file *package = dwp_file_find(&search);
	Dwarf *dwarf = elf_file_open_dwarf(file);
	uint8_t type;
	Dwarf_Die die;

	if (package)
		cache_entry_add(entry, CACHED_DWP_FILE, package, NULL);
	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);) {
		if (type != DW_UT_skeleton || (package && dwp_has_unit(package, &die)))
			continue;

		SCOPED(drop_elf_file) struct elf_file *dwo = dwo_file_find(&search, &die);
		SCOPED(drop_memory) char *name = dwo_cached_name(&die);

		if (dwo)
			cache_entry_add(entry, name, dwo, NULL);
	}
	dwarf_end(dwarf);
}

/*
 * Also caches the dwz, .dwp and .dwo files that the DWARF in the cached file `name` refers to,
 * because a rebuild replaces them too.
 */
static void add_linked_files(struct cache_entry *entry, const struct job *job, const char *name)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d/%s", entry->fd, name);
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);
	GElf_Shdr header;

	if (!file)
		return;

	SCOPED(drop_elf_file)
	struct elf_file *dwz =
		debug_file_find_shared(file, job->debug_path ?: job->identity.path,
				       &job->other_roots, &(struct notifier){ 0 }, NULL);

	if (dwz)
		cache_entry_add(entry, CACHED_DWZ_FILE, dwz, NULL);
	/* Split DWARF always has .debug_addr. Checking for it avoids decompressing most files. */
	else if (elf_file_section(file, ".debug_addr", &header))
		add_split_dwarf(entry, job, file);
}

static void run_job(const struct build_cache *cache, const struct job *job)
{
	SCOPED(cache_entry_close) struct cache_entry entry;
	const char *name = job->is_unstripped ? CACHED_UNSTRIPPED : CACHED_STRIPPED;

	if (!cache_entry_open(&entry, cache, &job->identity))
		return;
	if (cache_entry_add(&entry, name, job->file, job->identity.path) && job->is_unstripped)
		add_linked_files(&entry, job, name);
	if (job->debug_file && entry.size &&
	    cache_entry_add(&entry, CACHED_DEBUG_FILE, job->debug_file, NULL))
		add_linked_files(&entry, job, CACHED_DEBUG_FILE);
}

static bool take_job(struct cache_writer *w, struct job *out)
{
	pthread_mutex_lock(&w->lock);
	w->in_work = NULL;
	while (w->next_job == w->jobs.count && !w->is_ending)
		pthread_cond_wait(&w->wakeup, &w->lock);

	bool has_job = w->next_job < w->jobs.count;

	if (has_job) {
		*out = w->jobs.items[w->next_job++];
		w->in_work = out->object;
	}
	if (w->next_job == w->jobs.count)
		w->next_job = w->jobs.count = 0;
	pthread_mutex_unlock(&w->lock);
	return has_job;
}

static void *run_jobs(void *writer)
{
	SCOPED(build_cache_close) struct build_cache cache;
	SCOPED(drop_error) struct error *err = build_cache_open(&cache);

	for (struct job job; take_job(writer, &job); job_release(&job))
		if (!err)
			run_job(&cache, &job);
	return NULL;
}

static bool start_thread(struct cache_writer *w)
{
	w->has_thread = !thread_start(&w->thread, "prof-cache", run_jobs, w);
	return w->has_thread;
}

static bool is_system_file(const char *path)
{
	return !strcmp(path, "[vdso]") ||
	       (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
	       text_starts_with(path, "/lib");
}

/*
 * Skips large distribution libraries that have no debug info. Copying one would cost more than the
 * rest of a short recording, and gain nothing: the recording already holds the function names.
 */
static bool is_worth_copying(const struct cache_writer *w, struct object *object)
{
	return w->unwinds_later || !is_system_file(object->identity.path) ||
	       object->file->image.size < LARGE_SYSTEM_FILE || object_has_lines(object);
}

static void queue_job(struct cache_writer *w, struct object *object)
{
	if (!object_is_readable(object) || !is_worth_copying(w, object) ||
	    !(w->has_thread || start_thread(w)))
		return;

	struct job job = { .object = object,
			   .identity = object->identity,
			   .file = object->file,
			   .debug_file = object_debug_file(object),
			   .is_unstripped = elf_file_has_dwarf(object->file) };

	job.debug_path = object->debug_path ? xstrdup(object->debug_path) : NULL;
	vec_for(root, object->other_roots)
		vec_push(&job.other_roots, xstrdup(*root));
	pthread_mutex_lock(&w->lock);
	vec_push(&w->jobs, job);
	pthread_cond_signal(&w->wakeup);
	pthread_mutex_unlock(&w->lock);
}

/*
 * Copying starts only once the recording refers to a non-system file or to MANY_ADDRESSES
 * addresses, so that a few samples in a distribution's program do not cost a copy of libc.
 */
void cache_writer_add(struct cache_writer *w, struct object *object)
{
	uint32_t *added = vec_at(&w->added, object->id);

	if (*added != object->serial && object->file) {
		vec_push(&w->waiting, object);
		w->is_worthwhile |= !is_system_file(object->identity.path);
	}
	*added = object->serial;
	if (++w->addresses < MANY_ADDRESSES && !w->is_worthwhile && !w->unwinds_later)
		return;
	vec_for(waiting, &w->waiting)
		queue_job(w, *waiting);
	w->waiting.count = 0;
}

void cache_writer_mark_used(struct cache_writer *w)
{
	vec_for(waiting, &w->waiting)
		(*waiting)->is_used = true;
	pthread_mutex_lock(&w->lock);
	for (size_t i = w->next_job; i < w->jobs.count; i++)
		w->jobs.items[i].object->is_used = true;
	if (w->in_work)
		w->in_work->is_used = true;
	pthread_mutex_unlock(&w->lock);
}

struct cache_writer *cache_writer_new(bool unwinds_later)
{
	struct cache_writer *w = xcalloc(1, sizeof(*w));

	w->unwinds_later = unwinds_later;
	pthread_mutex_init(&w->lock, NULL);
	pthread_cond_init(&w->wakeup, NULL);
	return w;
}

void cache_writer_free(struct cache_writer *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->is_ending = true;
	pthread_cond_signal(&w->wakeup);
	pthread_mutex_unlock(&w->lock);
	if (w->has_thread)
		pthread_join(w->thread, NULL);
	pthread_cond_destroy(&w->wakeup);
	pthread_mutex_destroy(&w->lock);
	vec_release(&w->jobs);
	vec_release(&w->added);
	vec_release(&w->waiting);
	free(w);
}
