/* The default text of off-CPU time: the waits that hold work up, and then the idle ones. */
#pragma once

#include "lib/query/section.h"

/* Prints the tables of a section that `request` gave, as print_section_table() does for others. */
void print_section_or_waits(FILE *out, const struct section *section,
			    const struct section_request *request, size_t width);
