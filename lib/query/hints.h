/* Explains filters and sort keys that nothing in the recording can satisfy. */
#pragma once

#include "lib/query/selection.h"

/*
 * To be called once the selection has taken all samples. `sort_keys` are those that the view groups
 * by. Appends a message for each cause, with the nearest thing that the recording does have.
 */
void hints_of_selection(string_vec *out, const struct selection *selection,
			const key_list *sort_keys);
