/*
 * An object is one build of one ELF file, shared by every process that maps it. Its symbols, FDEs,
 * Go tables and DWARF are loaded on first use and then kept.
 */
#pragma once

#include "lib/object/debuginfod.h"
#include "lib/object/gotable.h"
#include "lib/object/identity.h"
#include "lib/object/plt.h"
#include "lib/object/variables.h"

#include <elfutils/libdw.h>

/* Why an object has no file. */
enum object_problem {
	OBJECT_FINE,
	OBJECT_MISSING,
	OBJECT_FORBIDDEN,
	OBJECT_CHANGED,
	OBJECT_NOT_ELF,
};

struct object {
	uint32_t id;	  /* dense within the store and from 1, so usable as an array index */
	uint32_t serial;  /* tells it from a released object that had the same id; from 1 */
	uint32_t holders; /* while this is not 0, object_store_sweep() keeps it */
	bool is_used;	  /* since the last sweep */
	struct object_identity identity;
	enum object_problem problem;
	struct elf_file *file; /* NULL if there is a problem, or the object is anonymous */
	bool is_interpreter; /* a runtime has found that it holds an interpreter, and little else */
	struct code_range interpreter_code; /* or that only this part of it is one */

	/* Private, and loaded on demand. */
	size_t image_bytes; /* its part of the store's */
	const struct notifier *notifier;
	const string_vec *other_roots;	   /* root folders of containers, or --symfs; may be NULL */
	struct cache_writer *cache_writer; /* the store's; NULL unless recording */
	/* Opened from the build-ID cache, so look there first for debug files. */
	bool is_cached_copy;
	bool has_index, has_symbols, has_debug_file, has_dwarf, has_packages;
	struct fde_index fdes;
	struct plt plt;
	struct go_table go;
	struct symtab symbols;
	struct variable_table variables;
	struct debug_server *server;
	struct elf_file *debug_file, *shared_debug_file, *embedded_file;
	char *debug_path;
	Dwarf *dwarf, *shared_dwarf;
	Dwarf *earlier_dwarf; /* replaced after a download; cached unwind rules may point into it */
	struct elf_file *dwarf_file; /* the file or the debug file, whichever `dwarf` reads */
	struct elf_file *package, *cached_package; /* .dwp files */
	VEC(struct split_unit *) split_units;
};

struct object_function {
	struct code_range range;
	struct bytes name; /* as in the file; empty if only the range is known */
	bool is_label; /* the symbol has no size, so the range just extends to the next symbol */
};

void object_free(struct object *object);

/* Whether the file is open and not overwritten. Check this before reading anything new from it. */
bool object_is_readable(struct object *object);

/* Finds the function that contains the address. A nearby symbol that ends earlier is not used. */
bool object_find_function(struct object *object, uint64_t elf_addr, struct object_function *out);

/* The variable that contains the address, or NULL. */
const struct elf_variable *object_find_variable(struct object *object, uint64_t elf_addr);

/*
 * Downloads missing debug info from debuginfod, at most once for each object. This can block for
 * long, so do not call it while recording. `server` must outlive all look-ups in the object.
 */
void object_use_server(struct object *object, struct debug_server *server);

/* Where a Go function is, by a name such as runtime.stackcheck. Works on stripped files. */
bool object_find_go_function(struct object *object, const char *name, struct code_range *out);

/* The functions below require object_is_readable(). */
const struct go_table *object_go_table(struct object *object);
const struct fde_index *object_fdes(struct object *object);
bool object_is_plt(struct object *object, uint64_t elf_addr);

/* The separate debug file, or NULL. */
const struct elf_file *object_debug_file(struct object *object);

/* Whether the file or its debug file has this section, without the cost of object_dwarf(). */
bool object_has_section(struct object *object, const char *name);

/* Whether the object has names for its local functions too, and not only .dynsym. */
bool object_has_all_symbols(struct object *object);

/* Whether the object links GNAT's runtime library or contains it. */
bool object_is_ada(struct object *object);

/* Whether the object has DWARF or a Go pclntab, which give lines and inlined functions. */
bool object_has_lines(struct object *object);

/* The DWARF of the file or its debug file, or NULL. The first call may decompress a lot. */
Dwarf *object_dwarf(struct object *object);

/* elf_file_code_start() of the file that holds the object's DWARF. Requires object_dwarf(). */
uint64_t object_code_start(const struct object *object);

/* The uncompressed contents of a section in the file that holds the object's DWARF. */
struct bytes object_debug_section(struct object *object, const char *name);

/* Finds the split unit for a skeleton unit, in a .dwo file or a .dwp package. */
bool object_split_unit(struct object *object, Dwarf_Die *skeleton, Dwarf_Die *out);

/* Completes a sentence that starts with the file's name, as in "is missing". */
const char *object_problem_text(enum object_problem problem);
