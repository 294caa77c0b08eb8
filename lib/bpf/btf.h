/*
 * Looks up the offsets of kernel struct fields in the running kernel's BTF.
 *
 * This replaces CO-RE in the programs that every recording loads. To relocate a CO-RE program,
 * libbpf reads the megabytes of BTF a page at a time and searches them once for each type. Mapping
 * the file and looking up five fields in one pass takes a quarter of that time.
 */
#pragma once

#include "lib/base/alloc.h"

#include <bpf/btf.h>

DEFINE_DROP(btf, struct btf, btf__free)

/* `path` is /sys/kernel/btf/vmlinux. NULL if it cannot be read. */
struct btf *kernel_types_open(const char *path);

struct kernel_field {
	const char *name; /* as in "task_struct.thread.fsbase" */
	uint32_t *offset; /* in bytes */
};

/* Whether all of up to 32 fields were found. */
bool kernel_types_find(const struct btf *types, const struct kernel_field *fields, size_t count);
