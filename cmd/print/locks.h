/* Contended locks as text, JSON and CSV. */
#pragma once

#include "cmd/print/sample.h"
#include "lib/query/locks/table.h"
#include "lib/query/view.h"

/* `width` is the terminal's, or 0. */
void print_locks_text(FILE *out, const struct lock_table *table, const struct view_settings *view,
		      size_t width);
void print_locks_csv(FILE *out, const struct lock_table *table, const struct view_settings *view);

/* Writes an array to the printer's `json`. */
void json_locks(struct sample_printer *printer, const struct lock_table *table,
		const struct view_settings *view);

/*
 * Appends a stack's functions as "leaf <- caller", after what it waits for if it is an activity.
 * Unless `max_functions` is SIZE_MAX, callers in the system's libraries are left out.
 */
void lock_stack_describe(struct buffer *out, const struct lock_table *table, enum lock_role role,
			 const struct lock_stack *stack, size_t max_functions);

/* A heading for the stacks of that role. */
const char *lock_role_title(enum lock_role role);

#define UNKNOWN_HOLDER "[unknown holder]"
