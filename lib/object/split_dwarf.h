/*
 * Split DWARF (-gsplit-dwarf). The binary keeps a skeleton of each compilation unit, with its
 * addresses and line table. The DIEs of functions and inlined calls are in a .dwo file for each
 * unit, or in one .dwp package.
 */
#pragma once

#include "lib/object/elf.h"
#include "lib/object/identity.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct split_search {
	const char *path;	       /* of the program */
	const char *debug_path;	       /* of its debug file; may be NULL */
	const string_vec *other_roots; /* may be NULL */
};

/* Opens the .dwp next to the binary or its debug file, or NULL. The build is not checked. */
struct elf_file *dwp_file_find(const struct split_search *search);
bool dwp_has_unit(struct elf_file *package, Dwarf_Die *skeleton);

/* Opens the .dwo file that a skeleton unit names, or NULL. Its DWO ID is not checked. */
struct elf_file *dwo_file_find(const struct split_search *search, Dwarf_Die *skeleton);

/* The name of a skeleton's .dwo file in the build-ID cache. The caller frees it. */
char *dwo_cached_name(Dwarf_Die *skeleton);

struct split_unit {
	Dwarf_Die die;

	/* Private. */
	struct elf_file *skeleton_file;
	Dwarf *skeleton_dwarf;
};

/*
 * Opens the split unit for `skeleton`, a unit of `program`. `split` is a .dwo or .dwp file. Returns
 * NULL if `split` has no unit with that DWO ID. The result borrows from `program` but not from
 * `split`.
 */
struct split_unit *split_unit_open(struct elf_file *split, struct elf_file *program,
				   Dwarf_Die *skeleton);
void split_unit_free(struct split_unit *unit);
