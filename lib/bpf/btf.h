/*
 * Where the running kernel keeps a field, from its BTF. To relocate a CO-RE program, libbpf reads
 * those megabytes a page at a time and searches them once for each type. For the five fields that
 * every recording needs, mapping the file and looking them up takes a quarter of the time.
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
