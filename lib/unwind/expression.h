/* Private to lib/unwind: evaluates the subset of DWARF expressions that CFI uses. */
#pragma once

#include "lib/unwind/walk.h"

struct expression_result {
	uint64_t number;
	bool is_value; /* rather than the address of the value */
};

/* Returns false, with the walk stopped, if the expression cannot be evaluated. */
bool expression_evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t cfa,
			 struct expression_result *out);
