/* Finds the file behind a mapping, proves that it is the build that ran, and opens it once. */
#pragma once

#include "lib/base/intern.h"
#include "lib/object/object.h"
#include "lib/record/origin.h"

/* The root of a process that sees other files than we do, held open so that it outlives it. */
struct foreign_root {
	int fd;
	uint64_t mount_id, inode;
};

/* Set what you need of the first group and leave the rest zero. It must not move. */
struct object_store {
	struct notifier notifier;
	struct debug_server *debug_server; /* for those who can wait for a download */
	const char *symfs; /* a folder that stands for the recorded machine's root */
	const struct recording_origin *origin; /* NULL if mappings are those of live processes */
	const uint64_t
		*recorded_at_ns; /* the wall-clock start of the recording that is being read */
	struct cache_writer *cache_writer; /* for a recorder; the store takes it over */

	VEC(struct object *) objects; /* by id - 1 */
	struct interner keys;	      /* each way in which an object has been asked for */
	VEC(struct object *) by_key;
	VEC(struct foreign_root) roots;
	string_vec root_paths; /* reach those, or `symfs` */
	uint32_t last_pid;     /* whose mapping was asked about last */
	uint64_t image_bytes;  /* of those that were read from processes */
	uint64_t opened;       /* ELF files */
	uint64_t reused;       /* requests that an open object answered */
};

/*
 * The object behind a mapping of the process `pid`, made at `time_ns` (0: before we looked).
 * Never NULL: an object without a file says why.
 */
struct object *object_store_map(struct object_store *store, uint32_t pid, uint64_t time_ns,
				const struct record_mmap *mmap);

/* An object for an ELF image that is not a file of its own, or NULL. It takes over the bytes. */
struct object *object_store_add_image(struct object_store *store, const char *name,
				      struct buffer *image);

/* The object that a recording names. Never NULL either. */
struct object *object_store_find(struct object_store *store,
				 const struct object_identity *identity);

/* Where perf's build-ID cache would have that build's `name`, or NULL. The caller frees it. */
char *perf_cache_path(const struct build_id *id, const char *name);

void object_store_release(struct object_store *store);
