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

/* `field` is as in "task_struct.thread.fsbase". The offset is in bytes. */
bool kernel_types_offset(const struct btf *types, const char *field, uint32_t *offset);
