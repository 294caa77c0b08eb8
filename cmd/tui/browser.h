/* The browser: a thread that owns the terminal, and shows what comes over its link. */
#pragma once

#include "cmd/tui/link.h"
#include "cmd/view/settings.h"

struct browser_options {
	const struct view_settings *view; /* how it starts */
	bool is_live;
	int output_fd; /* where the command's output can be read; 0 if there is none */
	bool opens_tally;
};

struct browser;

/* Takes the terminal. The first query is waiting on the link soon after. */
struct error *browser_open(const struct browser_options *options, struct browser **out);

struct link *browser_link(struct browser *browser);

/* Gives the terminal back. If `output` is given, it gets the last lines of the command's. */
void browser_close(struct browser *browser, string_vec *output);
