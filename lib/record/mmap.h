/* The contents of PERF_RECORD_MMAP and PERF_RECORD_MMAP2, by which the object store finds files. */
#pragma once

#include "lib/base/cursor.h"

enum {
	BUILD_ID_MAX = 20
};

struct build_id {
	uint8_t size;		     /* 0 if there is none */
	uint8_t bytes[BUILD_ID_MAX]; /* zero beyond `size` */
};

struct record_mmap {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	uint64_t inode;	     /* 0 if unknown */
	uint32_t generation; /* of the inode; 0 if unknown */
	bool in_kernel;	     /* perf describes the kernel and its modules as mappings */
	struct build_id build_id;
	bool executable;
	struct bytes path; /* NUL-terminated */
};

/* Keeps the first BUILD_ID_MAX bytes, as the kernel does. */
static inline struct build_id build_id_of(struct bytes bytes)
{
	struct build_id id = { .size = MIN(bytes.size, BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes.data, id.size);
	return id;
}

static inline struct bytes build_id_bytes(const struct build_id *id)
{
	return (struct bytes){ id->bytes, id->size };
}

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return bytes_equal(build_id_bytes(a), build_id_bytes(b));
}
