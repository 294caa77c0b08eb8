/*
 * The interactive browser of prof report and prof top. It runs in a UI thread that owns the
 * terminal, and gets its data from the caller's thread over a link (see link.h).
 */
#pragma once

#include "cmd/tui/link.h"
#include "cmd/tui/options.h"

struct browser;

/* Takes over the terminal and starts the UI thread, which soon sends its first query. */
struct error *browser_open(const struct browser_options *options, struct browser **out);

struct link *browser_link(struct browser *browser);

/*
 * Restores the terminal. If `output` is not NULL, it receives the command's last lines of output.
 */
void browser_close(struct browser *browser, string_vec *output);
