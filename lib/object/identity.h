/* What a recording stores about a file, so that the same build can be found again. */
#pragma once

#include "lib/record/mmap.h"

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_ANONYMOUS, /* executable memory without a file, such as a JIT compiler's */
};

/* Identifies a build: by build ID, or without one by file size and mtime. */
struct object_identity {
	enum object_kind kind;
	const char *path;
	struct build_id build_id;
	uint64_t size;
	uint64_t mtime_ns;
};
