/*
 * Kernel function names from /proc/kallsyms. The kernel takes tens of milliseconds to generate the
 * whole file, so it is read only as far as the highest address looked up.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/record/record.h"

struct kernel_function {
	uint64_t start;
	const char *name;
	const char *module; /* "[ext4]", or NULL for the kernel proper */
};

/* `path` is /proc/kallsyms or a copy. If it is unreadable or hides addresses, look-ups fail. */
struct kallsyms *kallsyms_open(const char *path);
void kallsyms_free(struct kallsyms *kallsyms);

/* Has the running kernel format an address as printk's %pS does. False on failure. */
struct kernel_lookup {
	bool (*describe)(void *context, uint64_t runtime_addr, struct buffer *out);
	void *context;
};

/* Makes kallsyms_find() try `lookup` first, and read the file only if that fails. */
void kallsyms_use_lookup(struct kallsyms *kallsyms, struct kernel_lookup lookup);

/* The start of the kernel's text, which KASLR moves at each boot; 0 if addresses are hidden. */
uint64_t kallsyms_base(struct kallsyms *kallsyms);

/* The address of _text or _stext, which perf.data uses as the kernel's base; 0 if unknown. */
uint64_t kallsyms_anchor(struct kallsyms *kallsyms, const char *name);

/* The strings live as long as `kallsyms`. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t runtime_addr, struct kernel_function *out);

struct build_id kernel_build_id(void);
