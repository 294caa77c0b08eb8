/* The kinds of code that flame graphs tell apart by colour. */
#pragma once

#include "lib/profile/tables.h"

/* What a box is coloured by. The page's script and style have the same order. */
enum box_kind {
	BOX_PROGRAM,
	BOX_LIBRARY,
	BOX_KERNEL,
	BOX_JIT,
	BOX_MANAGED,
	BOX_OTHER, /* not code: a key's value, or a note such as "[stack cut]" */
	BOX_KIND_COUNT
};

enum box_kind box_kind_of(const struct tables *tables, const struct module *module);
