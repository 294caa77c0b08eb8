/* Draws each backward jump as an arrow in the margin of a list of instructions. */
#pragma once

#include "lib/query/annotation.h"

/* Sets the `margin` of the `count` lines, whose instructions are in the order of their addresses.
 */
void loops_draw(struct annotation_line *lines, size_t count);
