/* Names for addresses in the kernel that ran, which need not be the one that runs now. */
#pragma once

#include "lib/base/vec.h"
#include "lib/record/origin.h"
#include "lib/symbol/kallsyms.h"

/* A module, or code that the kernel made, as a recording by perf describes it. */
struct kernel_region {
	uint64_t start, end;
	char *module;
	char *function; /* NULL for a module */
};

/* Set `origin` unless the records are live, and perhaps `lookup`. Leave the rest zero. */
struct kernel_names {
	const struct recording_origin *origin;
	struct kernel_lookup lookup;
	struct build_id build_id;
	uint64_t base;	   /* frames count their addresses from here */
	uint64_t text_end; /* of the recorded kernel proper */
	char *anchor;	   /* the symbol that was at `base` */
	VEC(struct kernel_region) regions;
	bool regions_sorted;

	bool has_looked;
	struct kallsyms *kallsyms; /* NULL if none fits */
	uint64_t slide;		   /* an address in that list - the same place in the recording */
	bool is_same_boot;
};

/* Learns from the kernel's mappings and symbols, and ignores other records. */
void kernel_names_apply(struct kernel_names *names, const struct record *record);

/* The name is empty if it is not known. Sets `base` and `build_id`. */
struct kernel_function kernel_names_find(struct kernel_names *names, uint64_t runtime_addr);

void kernel_names_release(struct kernel_names *names);
