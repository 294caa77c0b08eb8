/* Prints one function's source lines or instructions. */
#pragma once

#include "cmd/print/print.h"
#include "lib/query/annotation.h"

/* `row` is the function's in `section`, whose keys are dso and sym. */
void print_annotation_text(FILE *out, const struct annotation *annotation,
			   const struct section *section, const struct row *row, size_t width);
void print_annotation_json(FILE *out, const struct annotation *annotation,
			   const struct section *section, const struct row *row);

enum {
	ANNOTATION_MODULE_KEY,
	ANNOTATION_FUNCTION_KEY
};
