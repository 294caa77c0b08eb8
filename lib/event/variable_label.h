/* What --var-label and --var-labels ask for: [KEY=]SYMBOL:TYPE[@FILE] or [KEY=]py:FUNCTION:VARIABLE
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/event/syntax.h"

enum {
	MAX_LOCAL_LABELS = 8,
	MAX_LOCAL_PATH = 5,
};

struct variable_label {
	char *key, *symbol;
	char *file; /* or NULL */
	struct value_type type;
	bool was_found;

	/* For a local variable of a Python function. `symbol` is then its whole path, as typed. */
	char *function;	 /* NULL for a variable of an ELF file */
	string_vec path; /* the variable's name, and then keys or attributes */
};

typedef VEC(struct variable_label) variable_labels;

struct error *variable_labels_add(variable_labels *labels, const char *text);

/*
 * Adds one variable for each line of a --var-labels file. It accepts # comments, blank lines, any
 * line ending, and UTF-16 or UTF-8 with a byte-order mark.
 */
struct error *variable_labels_add_list(variable_labels *labels, struct bytes contents);

void variable_labels_release(variable_labels *labels);

bool variable_label_wants_file(const struct variable_label *label, const char *path);
