/*
 * An object is one build of one file, shared by every process that maps it. Its tables are read
 * when they are first needed, and then kept.
 */
#pragma once

#include "lib/object/gotable.h"
#include "lib/object/identity.h"
#include "lib/object/plt.h"
#include "lib/object/server.h"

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
	uint32_t id; /* dense within its store, from 1, so that others can keep arrays by it */
	struct object_identity identity;
	enum object_problem problem;
	struct elf_file *file; /* NULL if there is a problem, or the object is anonymous */

	/* Private, and loaded on demand. */
	const struct notifier *notifier;
	const string_vec *other_roots; /* of containers, or of the recorded machine; may be NULL */
	struct cache_writer *cache_writer; /* of its store; NULL unless a recording is being made */
	bool is_cached_copy; /* so its debug files are looked for in the build-ID cache first */
	bool has_index, has_symbols, has_debug_file, has_dwarf, has_packages;
	struct fde_index fdes;
	struct plt plt;
	struct go_table go;
	struct symtab symbols;
	struct debug_server *server;
	struct elf_file *debug_file, *shared_debug_file, *embedded_file;
	char *debug_path;
	Dwarf *dwarf, *shared_dwarf;
	Dwarf *earlier_dwarf;	     /* from before a download; unwind rules may point into it */
	struct elf_file *dwarf_file; /* the file or the debug file, whichever `dwarf` reads */
	struct elf_file *package, *cached_package; /* of split DWARF */
	VEC(struct split_unit *) split_units;
};

struct object_function {
	struct code_range range;
	struct bytes name; /* as in the file; empty if only the range is known */
	bool is_label;	   /* its symbol has no size, so the range merely runs to the next one */
};

void object_free(struct object *object);

/* Whether the file is there and still this build. Check before reading anything new from it. */
bool object_is_readable(struct object *object);

/* The function that holds the address. A name is given only if its extent covers the address. */
bool object_find_function(struct object *object, uint64_t elf_addr, struct object_function *out);

/*
 * Asks the server, once, for debug info that this machine lacks. That can take long, so it is not
 * for use while recording. The server must outlive the object's look-ups.
 */
void object_use_server(struct object *object, struct debug_server *server);

/* Where a Go function is, by a name such as runtime.stackcheck. Works on stripped files. */
bool object_find_go_function(struct object *object, const char *name, struct code_range *out);

/* The rest are for readable objects only. */
const struct go_table *object_go_table(struct object *object);
const struct fde_index *object_fdes(struct object *object);
bool object_is_plt(struct object *object, uint64_t elf_addr);

/* The separate debug file, or NULL. */
const struct elf_file *object_debug_file(struct object *object);

/* Whether the file or its debug file has this section, without the cost of object_dwarf(). */
bool object_has_section(struct object *object, const char *name);

/* Whether it has names for its local functions too, and not only for those that it exports. */
bool object_has_all_symbols(struct object *object);

/* Whether it links GNAT's runtime, or is that runtime. */
bool object_is_ada(struct object *object);

/* Whether it has DWARF or Go's tables, which give lines and inlined functions. */
bool object_has_lines(struct object *object);

/* The DWARF of the file or its debug file, or NULL. The first call may decompress a lot. */
Dwarf *object_dwarf(struct object *object);

/* For an object that has DWARF: elf_file_code_start() of the file that holds it. */
uint64_t object_code_start(const struct object *object);

/* The uncompressed contents of one of that DWARF's sections. */
struct bytes object_debug_section(struct object *object, const char *name);

/* Finds the unit in a .dwo file or a .dwp package that a skeleton unit stands for. */
bool object_split_unit(struct object *object, Dwarf_Die *skeleton, Dwarf_Die *out);

/* A predicate for messages, such as "is missing". */
const char *object_problem_text(enum object_problem problem);
