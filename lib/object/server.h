/*
 * The debuginfod servers that $DEBUGINFOD_URLS names. All requests together wait only so long
 * for answers; after that the servers are not asked again.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"

/* Set the two notifiers and leave the rest zero. It must not move while it is in use. */
struct debug_server {
	struct notifier warnings;
	struct notifier progress; /* each message replaces the last; an empty one ends them */

	struct debug_client *client;
	bool is_unusable;
};

void debug_server_release(struct debug_server *server);

/*
 * Downloads the debug file with that build ID, which is for the file at `owner`, or finds it in
 * the cache. Returns its path, which the caller frees, or NULL.
 */
char *debug_server_fetch(struct debug_server *server, struct bytes build_id, const char *owner);
