/* The parameters of the running kernel's functions, from its BTF. */
#pragma once

#include "lib/probe/typed/arguments.h"

struct btf;

/* NULL if the kernel has none. Free it with btf__free(). */
struct btf *kernel_types_load(void);

/* Appends the argument as kprobe_events takes it, such as +8($arg1):u32. `types` may be NULL. */
struct error *kernel_argument_define(const struct btf *types, const char *function,
				     const struct argument_spec *argument, struct buffer *out);

/* Calls `visit` for each function whose name matches the shell pattern. */
void kernel_functions_list(const struct btf *types, const char *pattern,
			   void (*visit)(void *context, const char *name,
					 const struct signature *signature),
			   void *context);
