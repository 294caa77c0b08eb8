/* What the parts of the browser share. Only its own thread touches this, but for the link. */
#pragma once

#include "cmd/tui/browser.h"
#include "cmd/tui/view.h"

enum {
	/* The screen waits this long for an answer before it shows that it is waiting. */
	SLOW_ANSWER_MS = 15
};

/* One stop on the way in, to which Esc returns. */
struct step {
	enum view_kind view;
	struct focus focus;
	size_t filter_count;
	char *keys;	   /* the grouping to return to, if the next step added a filter */
	uint64_t revision; /* of the settings that its sheet was made with */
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

	VEC(struct step) steps; /* never empty; the last is shown */
	struct query query;	/* its focus is borrowed from the last step */
	char *first_keys;
	uint64_t revision;
	uint64_t asked_ns;	     /* 0 once the latest query is answered */
	enum request opening;	     /* to be made once there is a row */
	VEC(enum request) postponed; /* moves that were typed before their view had come */
	struct summary summary;

	struct prompt prompt;
	char *notice; /* not escaped */
	uint64_t notice_ns;
	int tab_ends[VIEW_MESSAGES];

	string_vec output; /* the command's last lines */
	struct buffer partial_line;
};

static inline struct step *browser_step(const struct browser *b)
{
	return &vec_last(&b->steps);
}

/* steps.c */
void steps_start(struct browser *b);
void steps_release(struct browser *b);
void steps_open(struct browser *b, enum view_kind view);
void steps_enter(struct browser *b);
void steps_narrow(struct browser *b); /* after filters have been added to the query */
void steps_back(struct browser *b);
void steps_revise(struct browser *b); /* after a change that outdates every sheet */
void steps_take(struct browser *b, struct reply *reply);
void steps_compose(struct browser *b); /* fills a view of text again */
void steps_search(struct browser *b, const char *text);

/* actions.c */
void browser_act(struct browser *b, enum request request);
void browser_stroke(struct browser *b, const struct stroke *stroke);
void browser_notify(struct browser *b, const char *format, ...) PRINTF(2, 3);

/* frame.c */
enum {
	TABS_Y = 2
};

void frame_draw(struct browser *b);
