/*
 * Converts between lists of fields, as read from a target, and the interned sets that hold a
 * sample's labels and arguments.
 */
#pragma once

#include "lib/profile/profile.h"

enum {
	MAX_LABELS = 64,
	LONGEST_LABEL_KEY = 64
};

/* Appends the values of a set to `out`. The fields' keys and text point into the tables. */
void fieldset_list(const struct tables *tables, uint32_t set, field_list *out);

/* Interns the fields unchanged and in their order, and returns the id of the set. */
uint32_t fieldset_add_arguments(struct tables *tables, const field_list *fields);

/*
 * Interns the fields as the context's labels, and sets LABELS_CUT if any was shortened or left out.
 * If several fields have the same key, the first wins; if its value is null, the label is absent.
 */
void fieldset_add_labels(struct tables *tables, const field_list *fields,
			 struct sample_context *context);
