/* A probe's argument by name, as in C: NAME, then ->MEMBER, .MEMBER or [INDEX], after any stars. */
#pragma once

#include "lib/base/vec.h"

#define RETURN_VALUE_NAME "retval"

struct expression_step {
	char *member; /* NULL for an index; a star is the index 0 */
	int64_t index;
};

/* Zeroed means absent. */
struct expression {
	char *text; /* as typed */
	char *root;
	VEC(struct expression_step) steps;
};

/* Returns false if `text` is not an expression. Release `out` either way. */
bool expression_parse(const char *text, struct expression *out);
void expression_release(struct expression *expression);

static inline bool expression_is_of_return(const struct expression *expression)
{
	return expression->root && !strcmp(expression->root, RETURN_VALUE_NAME);
}
