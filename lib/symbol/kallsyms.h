/*
 * The running kernel's function names. The kernel takes tens of milliseconds to print them all,
 * so the list is read only as far as the addresses that are asked about.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/record/record.h"

struct kernel_function {
	uint64_t start;
	const char *name;
	const char *module; /* "[ext4]", or NULL for the kernel proper */
};

/* `path` is /proc/kallsyms, or a copy. One that is unreadable or hides addresses names nothing. */
struct kallsyms *kallsyms_open(const char *path);
void kallsyms_free(struct kallsyms *kallsyms);

/* Asks the running kernel to print an address as its own messages do. False if it cannot. */
struct kernel_lookup {
	bool (*describe)(void *context, uint64_t runtime_addr, struct buffer *out);
	void *context;
};

/* From now on the list is read only if the look-up fails. */
void kallsyms_use_lookup(struct kallsyms *kallsyms, struct kernel_lookup lookup);

/* Where the kernel's code starts, which is random at each boot; 0 if that is hidden. */
uint64_t kallsyms_base(struct kallsyms *kallsyms);

/* The address of _text or _stext, by which perf says where a kernel was; 0 if it is not known. */
uint64_t kallsyms_anchor(struct kallsyms *kallsyms, const char *name);

/* The strings live as long as `kallsyms`. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t runtime_addr, struct kernel_function *out);

struct build_id kernel_build_id(void);
