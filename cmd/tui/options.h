/* How the browser starts. */
#pragma once

#include "lib/query/view.h"

struct browser_options {
	const struct view_settings *view; /* the initial grouping, order and trees */
	uint32_t event;			  /* that is shown first */
	bool is_live;
	int output_fd; /* where the command's output can be read; 0 if there is none */
	bool opens_tally;
};
