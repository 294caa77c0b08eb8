/* Draws the screen: the current view, and the header, tabs, filters and status lines around it. */
#pragma once

#include "cmd/tui/state.h"

void frame_draw(struct browser *b);
