/* What --var-label and --var-labels ask for: [KEY=]SYMBOL:TYPE[@FILE] */
#pragma once

#include "lib/base/cursor.h"
#include "lib/event/syntax.h"

struct variable_label {
	char *key, *symbol;
	char *file; /* or NULL */
	struct value_type type;
	bool was_found;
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
