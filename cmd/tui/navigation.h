/*
 * The browser's navigation stack. Opening a view or adding a filter pushes a level, and Esc pops
 * it. Whenever the top level changes, a query for its sheet is sent to the data thread.
 */
#pragma once

#include "cmd/tui/state.h"

void nav_start(struct browser *b);
void nav_release(struct browser *b);

void nav_open(struct browser *b, enum view_kind view);
void nav_back(struct browser *b);

/* Handles Enter: filters by the selected entry, or shows the callers of its function. */
void nav_enter(struct browser *b);

/* Pushes a level for the filters that have just been added to b->query. */
void nav_push_filters(struct browser *b);

/* Marks every level's sheet as outdated, and requests a new one for the current level. */
void nav_invalidate(struct browser *b);

/* Shows a reply from the data thread, unless a newer query has been sent since. */
void nav_accept_reply(struct browser *b, struct reply *reply);

/* Rebuilds the current sheet if the UI thread makes it itself, as for help and messages. */
void nav_compose(struct browser *b);

/* Sets the current level's search. An empty `text` ends it. */
void nav_search(struct browser *b, const char *text);
