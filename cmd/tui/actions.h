/* Turns keys and mouse clicks into requests, and carries those out. */
#pragma once

#include "cmd/tui/state.h"

void browser_act(struct browser *b, enum request request);
void browser_stroke(struct browser *b, const struct stroke *stroke);
