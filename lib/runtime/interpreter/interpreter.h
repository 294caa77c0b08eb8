/*
 * An interpreter is a runtime that keeps its frames on the heap. Each language describes itself
 * with a struct interpreter and a frame walker (walk.h), and tracker.c makes a runtime of that.
 */
#pragma once

#include "lib/runtime/interpreter/process_walk.h"
#include "lib/runtime/runtime.h"

/* One ELF file that holds an interpreter. */
struct interpreter_build {
	struct object *object;
	char *version;			  /* for messages, as in "Python 3.11" */
	char *problem;			  /* why its frames cannot be read; or NULL */
	const char *flag;		  /* how to make it name its own functions; or NULL */
	struct interpreter_config config; /* with ELF addresses */
	bool has_short_names;		  /* its functions' names lack their classes */

	uint64_t loop_address; /* an ELF address in its evaluation loop, if a symbol gives one */
	VEC(struct code_range) loop_ranges; /* the parts of that function: see merge.h */
};

/* A parsed struct code_description. The name, file and class have been converted to UTF-8. */
struct code_fields {
	uint32_t first_line, flags;
	struct bytes fields[CODE_FIELDS];
};

/* A line applies from its position up to the next one's. Line 0 is unknown. */
struct code_line {
	uint64_t position;
	uint32_t line;
};

typedef VEC(struct code_line) line_table;

struct interpreter {
	const char *name;
	const char *program; /* how the names of its own executables start */
	enum module_kind kind;
	enum attachment_type attachment;
	struct bytes (*bpf_image)(void);
	const struct walker *walker;

	bool has_jit;		/* code in anonymous memory does the work of the evaluation loop */
	bool has_global_frames; /* the walker finds the same frames in every thread */
	bool reads_variables;

	/* False if the file is not this interpreter. `build` has only its `object` set. */
	bool (*inspect)(const struct elf_file *file, struct interpreter_build *build);

	/* Appends the function's qualified name. */
	void (*format_name)(const struct code_fields *code, struct buffer *out);

	/* Returns the part of the file's name that is its path. May be NULL. */
	struct bytes (*source_path)(const char *file);

	/* Fills in a table in order of position. NULL if a frame's position is its line. */
	void (*decode_lines)(const struct code_fields *code, line_table *out);
};

/* For inspect(): makes the global variable with that name the state. False if there is none. */
bool interpreter_locate_state(const struct elf_file *file, const char *name,
			      struct interpreter_build *build);

/* For inspect(): the text that follows the first `prefix` in .rodata that `accepts`; or "". */
const char *interpreter_find_text(const struct elf_file *file, const char *prefix,
				  bool (*accepts)(const char *rest));

/* For inspect(): stores the language's struct of offsets. */
#define INTERPRETER_SET_LAYOUT(build, offsets)                                         \
	do {                                                                           \
		_Static_assert(sizeof(offsets) <= sizeof((build)->config.layout), ""); \
		memcpy((build)->config.layout, &(offsets), sizeof(offsets));           \
	} while (0)
