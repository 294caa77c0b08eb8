/* The state that the parts of the browser share. Only the UI thread uses it, except for `link`. */
#pragma once

#include "cmd/tui/options.h"
#include "cmd/tui/view.h"

enum {
	/* The screen waits this long for an answer before it shows that it is waiting. */
	SLOW_ANSWER_MS = 15,
	/* The screen line that has the tabs. */
	TABS_Y = 2
};

/* One level of the navigation stack. Opening a view or adding a filter pushes one; Esc pops it. */
struct nav_level {
	enum view_kind view;
	struct focus focus;
	size_t filter_count;
	char *keys;	   /* the grouping to restore, if the next level added a filter */
	uint64_t revision; /* browser.revision when its sheet was built */
	struct pane pane;
};

struct prompt {
	const char *question; /* NULL while nothing is asked */
	enum request request;
	struct buffer text;
};

struct browser {
	struct browser_options options;
	struct link link;
	pthread_t thread;
	bool is_done;

	VEC(struct nav_level) levels; /* never empty; the last is shown */
	struct query query;	      /* its focus is borrowed from the last level */
	char *first_keys;
	uint64_t revision;
	uint64_t asked_ns;	     /* 0 once the latest query is answered */
	enum request opening;	     /* from --callers or --callees; run once a row exists */
	VEC(enum request) postponed; /* keys typed before their view's sheet arrived */
	struct summary summary;

	struct prompt prompt;
	char *notice; /* not escaped */
	uint64_t notice_ns;
	int tab_ends[VIEW_MESSAGES];

	string_vec output; /* the command's last lines */
	struct buffer partial_line;
};

static inline struct nav_level *current_level(const struct browser *b)
{
	return &vec_last(&b->levels);
}

/* Shows a message in the status line until the next key, or for a few seconds. */
void browser_notify(struct browser *b, const char *format, ...) PRINTF(2, 3);
