/*
 * Names kernel addresses for the kernel that was profiled, which may not be the running kernel.
 *
 * A live run uses /proc/kallsyms. A perf.data file gives the kernel's build ID and the address of
 * _text. Symbols then come from /proc/kallsyms if the build is the same, or else from perf's
 * build-ID cache, and are shifted by the difference in KASLR offset. Module symbols are used only
 * for a recording from the current boot.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/record/origin.h"
#include "lib/symbol/kallsyms.h"

/* A kernel module or a BPF program, from an mmap or ksymbol record in a perf.data file. */
struct kernel_region {
	uint64_t start, end;
	char *module;
	char *function; /* NULL for a module */
};

struct kernel_names {
	const struct recording_origin *origin;
	struct kernel_lookup lookup;
	struct build_id build_id;
	uint64_t base;	   /* kernel frames store their addresses relative to this */
	uint64_t text_end; /* the end of vmlinux in the recording */
	char *anchor;	   /* the symbol that was at `base`: _text or _stext */
	VEC(struct kernel_region) regions;
	bool regions_sorted;

	bool has_looked;
	struct kallsyms *kallsyms; /* NULL if no symbol list matches the recorded kernel */
	uint64_t slide; /* an address in `kallsyms` minus the same address in the recording */
	bool is_same_boot;
};

/* `origin` is NULL for a live run. `lookup` may be zeroed. */
void kernel_names_init(struct kernel_names *names, const struct recording_origin *origin,
		       struct kernel_lookup lookup);

/* Applies kernel mmap records and ksymbol records, and ignores all others. */
void kernel_names_apply(struct kernel_names *names, const struct record *record);

/* The result's name is empty if unknown. The first call sets `base` and `build_id`. */
struct kernel_function kernel_names_find(struct kernel_names *names, uint64_t runtime_addr);

void kernel_names_release(struct kernel_names *names);
