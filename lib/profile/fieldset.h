/* Interns what was read from a target as a sample's sets of labels and arguments. */
#pragma once

#include "lib/profile/profile.h"

enum {
	MAX_LABELS = 64,
	LONGEST_LABEL_KEY = 64
};

/* Appends a set as fields that borrow from the tables. */
void fieldset_list(const struct tables *tables, uint32_t set, field_list *out);

/* Keeps the fields as they are, in their order. */
uint32_t fieldset_add_arguments(struct tables *tables, const field_list *fields);

/*
 * Sets the context's labels, and marks them as cut if any was shortened or left out. The first of
 * equal keys wins; if that is a null, there is no such label.
 */
void fieldset_add_labels(struct tables *tables, const field_list *fields,
			 struct sample_context *context);
