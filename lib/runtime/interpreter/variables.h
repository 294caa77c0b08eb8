/* The recorder's side of --var-label KEY=py:FUNCTION:VARIABLE. */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

/* The caller sets `variables`, of which only the local ones are used here. */
struct variable_reader {
	const variable_labels *variables;
	unsigned int seen[MAX_LOCAL_VARIABLES]; /* a bit for each enum variable_state that came */
	struct buffer texts[MAX_LOCAL_VARIABLES];
};

void variable_reader_release(struct variable_reader *reader);

/* Puts the local variables in the build's configuration. */
void variables_configure(struct interpreter_build *build, const variable_labels *variables,
			 const struct notifier *notifier);

/*
 * Appends the labels of an ATTACHMENT_VARIABLES, and returns their state. They are valid until the
 * next call. `is_whole` says that the walk has seen all of the thread's frames.
 */
enum labels_state variables_read(struct variable_reader *reader, struct bytes message,
				 bool is_whole, field_list *out);

/*
 * Warns of each variable that never gave a label, or that had a value which cannot be one.
 * `has_run` says that some sample had frames.
 */
void variables_explain(const struct variable_reader *reader, bool has_run,
		       const struct notifier *notifier);
