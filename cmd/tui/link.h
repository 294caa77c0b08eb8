/*
 * The channel between the browser's two threads. The data thread owns the samples and answers
 * queries, which can be slow. The UI thread owns the terminal, so keys are never kept waiting.
 *
 * Each direction is a single mailbox under one mutex, with an eventfd to wake the receiver. A new
 * message is merged into the unread one, so a slow receiver sees only the latest query or reply.
 */
#pragma once

#include "cmd/tui/query.h"
#include "cmd/tui/sheet.h"
#include "lib/base/units.h"
#include "lib/profile/profile.h"

#include <pthread.h>

/* What the header shows. Its texts are safe for a terminal. */
struct summary {
	char *target, *event;
	bool has_managed_frames;
	char *where; /* the conditions of the command line */
	uint32_t event_number, event_count;
	uint32_t next_event;
	uint64_t frequency;
	bool is_span, counts_hits, has_stacks, has_cpus, has_spans, has_ended;
	bool has_waits, has_locks;
	uint64_t samples, unfiltered, whole_stacks, lost;
	uint64_t duration_ns;
	double own_cpu_percent;
	struct short_text slowdown; /* of the target; empty if it is not known */
	struct coverage coverage;
	string_vec label_keys; /* as for -s */
	string_vec warnings;   /* not escaped */
};

struct reply {
	uint64_t serial; /* the serial of the query that this answers */
	struct summary summary;
	struct sheet *sheet; /* NULL for a view that the browser fills itself */
};

/* From the UI thread to the data thread. A new query replaces an unread one. */
struct ui_commands {
	struct query query; /* none if its serial is 0 */
	bool reset, quit;
	char *save_path;
};

/* From the data thread to the UI thread. */
struct ui_updates {
	struct reply *reply;
	char *notice; /* not escaped */
	bool close;
};

struct link {
	pthread_mutex_t lock;
	int commands_fd, updates_fd; /* eventfds, readable when a message is waiting */
	struct ui_commands commands;
	struct ui_updates updates;
};

struct error *link_init(struct link *link);
void link_release(struct link *link);

/* These merge the argument into the waiting message, and take ownership of its memory. */
void link_send_commands(struct link *link, struct ui_commands commands);
void link_send_updates(struct link *link, struct ui_updates updates);

/* These never wait. The caller releases the result. */
struct ui_commands link_receive_commands(struct link *link);
struct ui_updates link_receive_updates(struct link *link);

void summary_release(struct summary *summary);
void ui_commands_release(struct ui_commands *commands);
void ui_updates_release(struct ui_updates *updates);
