/*
 * The address ranges of the FDEs in .eh_frame. They survive stripping, so they give the bounds of
 * functions that have no symbol. libdw reads the same FDEs but does not expose their ranges.
 */
#pragma once

#include "lib/object/elf.h"

struct code_range {
	uint64_t start;
	uint64_t end;
};

struct fde_index {
	/* The search table in .eh_frame_hdr: pairs of 32-bit offsets from `header_addr`. */
	uint64_t header_addr;
	uint64_t table_addr;
	struct bytes table;
	VEC(struct code_range) ranges; /* sorted; used when there is no search table */
};

void fde_index_init(struct fde_index *index, const struct elf_file *file);
void fde_index_release(struct fde_index *index);
/* The largest range between two FDEs. Code that a build tool has generated may have none. */
struct code_range fde_index_largest_gap(const struct fde_index *index, const struct elf_file *file);

bool fde_index_find(const struct fde_index *index, const struct elf_file *file, uint64_t elf_addr,
		    struct code_range *out);
