/* Sets the text of a field, such as a label or a probe argument, and symbolizes its value. */
#pragma once

#include "lib/event/syntax.h"
#include "lib/process/space.h"
#include "lib/record/field.h"

/* Borrows `text`. If `is_cut` says that it was truncated, a partial UTF-8 character is dropped. */
void field_borrow_text(struct field *field, struct bytes text, bool is_cut);

/* Sets the field to the allocated `text`, and moves ownership of the text to `keep`. */
void field_keep_text(struct field *field, char *text, string_vec *keep);

/* Demangles a FORM_DEMANGLE string, or replaces a FORM_SYMBOL address with its symbol's name. */
void field_make_readable(struct field *field, enum value_form form,
			 const struct address_space *space, string_vec *keep);
