/* Looks up an allocator's symbols in one file and its debug file, and reads its variables. */
#pragma once

#include "lib/probe/func/image.h"

struct sampler_search {
	struct images *images;
	struct image *image;
	char *const *command; /* NULL if the target is running */
	id_vec pids;	      /* of a running target */
};

/* Finds a symbol by the end of its name. Returns the whole name, or NULL. */
const char *search_by_suffix(const struct sampler_search *s, const char *suffix, GElf_Sym *out);

/* The ELF address of the symbol that has `prefix` and then `rest` as its name, or 0. */
uint64_t search_address(const struct sampler_search *s, const char *prefix, const char *rest);

/* A variable's lowest value among the running processes that have the file; 0 if none has. */
uint64_t search_read_lowest(const struct sampler_search *s, uint64_t elf_addr, size_t size);

/* A variable of the command's environment, which `env NAME=VALUE` may set; or "". */
const char *search_setting(const struct sampler_search *s, const char *name);

/* Whether the C library's malloc is in use although the file has one, as after dlopen(). */
bool search_is_shadowed(const struct sampler_search *s);
