/* What the user can ask for. One table gives each request its keys and its line of help. */
#pragma once

#include "lib/base/alloc.h"

enum request {
	REQUEST_NONE,
	REQUEST_UP,
	REQUEST_DOWN,
	REQUEST_PAGE_UP,
	REQUEST_PAGE_DOWN,
	REQUEST_FIRST,
	REQUEST_LAST,
	REQUEST_LEFT,
	REQUEST_RIGHT,
	REQUEST_TOGGLE,
	REQUEST_EXPAND_ALL,
	REQUEST_ENTER,
	REQUEST_BACK,

	REQUEST_FUNCTIONS,
	REQUEST_CALLERS,
	REQUEST_CALLEES,
	REQUEST_SOURCE,
	REQUEST_FLAME,
	REQUEST_LABELS,
	REQUEST_THREADS,
	REQUEST_MODULES,
	REQUEST_TALLY,
	REQUEST_LOCKS,
	REQUEST_MESSAGES,
	REQUEST_TIMELINE,
	REQUEST_EVENTS,

	REQUEST_SEARCH,
	REQUEST_NEXT,
	REQUEST_PREVIOUS,
	REQUEST_WHERE,
	REQUEST_HIDE_IDLE,
	REQUEST_SORT,
	REQUEST_GROUP,
	REQUEST_GROUP_BY,
	REQUEST_EVENT,
	REQUEST_FRAMES,
	REQUEST_INSTRUCTIONS,
	REQUEST_INLINES,

	REQUEST_PAUSE,
	REQUEST_TOTALS,
	REQUEST_RESET,
	REQUEST_SAVE,

	REQUEST_REDRAW,
	REQUEST_HELP,
	REQUEST_QUIT,
	REQUEST_COUNT
};

struct request_info {
	const char *heading; /* of the group that starts here, if one does */
	int keys[4];	     /* as in struct stroke */
	const char *key_names;
	const char *help;
};

extern const struct request_info requests[REQUEST_COUNT];

enum request request_for_key(int key);

static inline bool request_needs_live(enum request request)
{
	return request >= REQUEST_PAUSE && request <= REQUEST_SAVE;
}
