/*
 * Finds the file behind a mapping, checks that it is the build that ran, and opens it only once.
 *
 * The path in an mmap record is not enough: the file may be in a container, deleted or rebuilt. For
 * a live process the store tries /proc/PID/root, the plain path, /proc/PID/map_files, /proc/PID/exe
 * and the roots of containers seen earlier. For a recording it tries --symfs, the plain path,
 * perf's build-ID cache and our own. A candidate must have the record's build ID. If the record has
 * none, the candidate must have the same inode number and must not have been written since the
 * mmap.
 */
#pragma once

#include "lib/base/intern.h"
#include "lib/object/object.h"
#include "lib/object/roots.h"
#include "lib/record/origin.h"

/* A zeroed store is empty and ready for use. It must not be moved once it has objects. */
struct object_store {
	/* Optional settings. */
	struct notifier notifier;
	struct debug_server *debug_server; /* NULL if the command cannot wait for downloads */
	const char *vmlinux; /* --vmlinux: where to look for the kernel's instructions */
	const char *symfs;   /* --symfs: a copy of the recorded machine's root folder */
	const struct recording_origin *origin; /* NULL if mappings are those of live processes */
	const uint64_t
		*recorded_at_ns; /* the wall-clock start of the recording that is being read */
	struct cache_writer *cache_writer; /* set while recording; the store frees it */

	/* Maintained by the store. */
	VEC(struct object *) objects; /* by id - 1; NULL if it was released */
	id_vec free_ids;
	uint32_t serials;
	struct interner keys; /* identities and inode aliases; their ids index `by_key` */
	VEC(struct object *) by_key;
	struct roots roots;   /* its paths are just `symfs`, if that is set */
	uint32_t last_pid;    /* the process of the latest file mapping */
	uint64_t image_bytes; /* total size of the images from object_store_add_image() */
	uint64_t opened;      /* number of ELF files opened */
	uint64_t reused;      /* number of requests answered by an already open file */
};

/*
 * Returns the object for an mmap record of process `pid`. `time_ns` is the record's time, or 0 for
 * a mapping read from /proc. Never returns NULL: if no file is found, `problem` says why.
 */
struct object *object_store_map(struct object_store *store, uint32_t pid, uint64_t time_ns,
				const struct record_mmap *mmap);

/* Adds an ELF image read from memory or an archive, and takes its bytes. NULL if it is not ELF. */
struct object *object_store_add_image(struct object_store *store, const char *name,
				      struct buffer *image);

/* Returns the object with an identity stored in a recording. Never NULL; check `problem`. */
struct object *object_store_find(struct object_store *store,
				 const struct object_identity *identity);

/*
 * Releases the objects that have neither holders nor `is_used`, and the roots that no process has.
 * `forget` is called before each object is freed. Its id is then given to another.
 */
void object_store_sweep(struct object_store *store,
			void (*forget)(void *context, const struct object *object), void *context);

/* The path of a build's file `name` in perf's cache (~/.debug), or NULL. The caller frees it. */
char *perf_cache_path(const struct build_id *id, const char *name);

void object_store_release(struct object_store *store);
