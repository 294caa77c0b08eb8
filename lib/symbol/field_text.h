/* Text values of labels and arguments. */
#pragma once

#include "lib/event/syntax.h"
#include "lib/process/space.h"
#include "lib/record/field.h"

/* Borrows the text. If it `is_cut`, a character that its end goes through is dropped. */
void label_set_text(struct field *field, struct bytes text, bool is_cut);

/* Takes over `text`, which `keep` then owns. */
void label_keep_text(struct field *field, char *text, string_vec *keep);

/* Demangles the text of a FORM_DEMANGLE, and names the function at a FORM_SYMBOL, if any. */
void label_make_readable(struct field *field, enum value_form form,
			 const struct address_space *space, string_vec *keep);
