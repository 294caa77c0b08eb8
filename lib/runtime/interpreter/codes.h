/* The code that a walker has described, by id. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

struct code {
	char *name, *file; /* NULL if they could not be read */
	uint32_t first_line;
	line_table lines;
	uint32_t function, generation; /* its id in the profile's tables, while that is valid */
};

/*
 * The caller sets `language`. When `current` has grown too large it becomes `older`, and BPF is
 * made to describe all code anew. Samples that are still on their way then find their code in
 * `older`.
 */
struct codes {
	const struct interpreter *language;
	__u64 *described; /* the BPF map of that name; may be NULL */
	struct map current, older;
	size_t current_bytes;
};

void codes_release(struct codes *codes);

/*
 * Adds a run of struct code_description. If one is partial, and `config` is not NULL, the rest is
 * read from the process.
 */
void codes_add(struct codes *codes, struct bytes descriptions, uint32_t pid,
	       const struct interpreter_config *config);

/* NULL if the code is unknown or has no name. BPF is then asked to describe an unknown one again.
 */
struct code *codes_find(struct codes *codes, uint64_t id);

/* Returns the frame, in `tables`, of a position in the code. */
uint32_t codes_frame(const struct codes *codes, struct tables *tables, struct code *code,
		     uint32_t position);
