/* A Script is one file, or the text of one eval. V8 numbers them, and never reuses a number. */
#pragma once

#include "lib/runtime/v8/heap.h"

struct v8_script {
	uint64_t value;
	int32_t id, first_line; /* from 0 */
	uint32_t length;
	const char *file;
	const uint64_t *line_ends; /* positions, in UTF-16 units */
	size_t line_count;
	struct sighting seen; /* at any address */
};

/* The script that is at that address now, or NULL. */
struct v8_script *v8_script(struct v8 *v8, uint64_t value);

/* The line, from 1, of a position in the script; or 0. */
uint32_t v8_script_line(const struct v8_script *script, int64_t position);
