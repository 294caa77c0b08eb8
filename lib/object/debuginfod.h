/*
 * A client for the debuginfod servers in $DEBUGINFOD_URLS. All requests share one time limit; once
 * it is used up, no more requests are made.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"

/* Must not be moved while in use. */
struct debug_server {
	struct notifier warnings;
	struct notifier progress; /* each message replaces the previous one; "" clears the line */

	struct debug_client *client;
	bool is_unusable;
};

void debug_server_init(struct debug_server *server, struct notifier warnings,
		       struct notifier progress);
void debug_server_release(struct debug_server *server);

/*
 * Downloads the debug file with that build ID, or finds it in debuginfod's cache. `owner` is the
 * binary's path, for progress messages. Returns a path that the caller frees, or NULL.
 */
char *debug_server_fetch(struct debug_server *server, struct bytes build_id, const char *owner);
