/* Finds and reads the source file that debug info or a managed frame names. */
#pragma once

#include "lib/symbol/symbolizer.h"

/* Zeroed means empty. */
struct source_file {
	struct buffer text;
	VEC(struct bytes) lines;
	uint64_t mtime_ns;
};

/* `file` is a string of the tables. Adds a caveat if it is missing, or newer than the module. */
void source_file_open(struct source_file *source, struct symbolizer *symbolizer, uint32_t file,
		      uint32_t module, string_vec *caveats);
void source_file_release(struct source_file *file);

/* The line, made safe for a terminal; empty if there is none. The caller frees it. */
char *source_file_line(const struct source_file *file, uint32_t number);
