/* Scope labels: the records that <prof/labels.h> keeps in stack frames, found in a stack copy. */
#pragma once

#include "lib/record/field.h"
#include "lib/unwind/unwind.h"

struct found_scope {
	size_t frame; /* counting from the leaf */
	uint32_t order;
	struct field label;
};

struct scope_note {
	uint32_t serial; /* of the object that was searched */
	bool is_present;
};

/* Zeroed means empty. */
struct scopes {
	VEC(struct scope_note) announcements; /* by object id */
	VEC(struct found_scope) found;
};

void scopes_release(struct scopes *scopes);

bool scopes_are_in_file(const struct elf_file *file);

/* Whether any mapped file has the ELF note that says that it uses scope labels. */
bool scopes_are_announced(struct scopes *scopes, const struct address_space *space);

/*
 * Appends the labels of the live scopes, innermost first, borrowed from `stack`. False if the
 * stack is not whole, so that there may be more.
 */
bool scopes_read(struct scopes *scopes, struct bytes stack, const struct unwound *unwound,
		 field_list *out);
