/*
 * Follows tail calls through a pointer. The callee of such a jump is not known, but it returns to
 * the instruction after the call of the timed function. So that instruction is probed, at each call
 * that names the function. Unlike a uretprobe, this leaves the stack as it is.
 */
#pragma once

#include "lib/probe/func/plan.h"

/*
 * `jumpers` are the functions that may end in such a jump. Adds the sites after
 * their calls in all of `images`, and makes the jumps among `sites` tail calls to those.
 */
void plan_callers(struct images *images, const function_list *jumpers, planned_sites *sites);
