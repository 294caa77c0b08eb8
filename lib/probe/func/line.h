/* Finds the instructions at which func:FILE:LINE is probed. */
#pragma once

#include "lib/probe/func/plan.h"

/*
 * `name` is FILE:LINE, where FILE is the end of a path. Appends one site for each copy of the line
 * that the compiler made, in the first of the search's images that has any. It adds one entry to
 * the search's `found` for them to refer to.
 */
struct error *plan_line(struct function_search *search, const char *name, planned_sites *out);
