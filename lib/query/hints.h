/* Explains filters and sort keys that nothing in the recording can satisfy. */
#pragma once

#include "lib/query/selection.h"

/*
 * Call it after the selection has seen all samples. `sort_keys` are the keys that the view groups
 * by. Appends a message for each filter or key that matched nothing, and suggests the closest
 * label, value or function that the recording does have.
 */
void hints_of_selection(string_vec *out, const struct selection *selection,
			const key_list *sort_keys);
