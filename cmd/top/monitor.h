/* A live session whose samples are added up interval by interval, for either kind of display. */
#pragma once

#include "cmd/live_options.h"
#include "cmd/view/settings.h"
#include "lib/query/history.h"
#include "lib/session/session.h"

struct top_settings {
	struct live_settings live;
	struct view_settings view;
	uint64_t delay_ns, window_ns;
};

struct printed_counts {
	uint64_t seen, lost, unclosed, unopened, cpu_ns, unsampled_ns;
};

enum source_choice {
	SOURCE_UNDECIDED,
	SOURCE_READ,
	SOURCE_PUT_OFF
};

/* Start with a zeroed one. It must not move. */
struct monitor {
	struct top_settings *settings;
	struct session session;
	struct symbolizer symbolizer;
	struct selection selection;
	struct history history;

	uint64_t due_ns;      /* when the present interval ends */
	uint64_t delivery_ns; /* when a sample last came */
	bool starts_quickly;  /* the first intervals are short, so that there is something to see */
	bool has_ended;

	/* By event: the counts when text was last printed. */
	VEC(struct printed_counts) printed;

	uint64_t cpu_ns, cpu_read_ns;
	double own_cpu_percent;

	/* Large debug info is read only on request. */
	bool reads_all_source;
	VEC(enum source_choice) source_choices; /* by object id */
};

struct error *monitor_open(struct monitor *monitor, struct top_settings *settings,
			   struct launch_options streams, struct notifier notifier);
struct error *monitor_start(struct monitor *monitor);

/*
 * Works until there has been something to do, `other_fd` (or -1) is readable, or an interval has
 * ended, and says whether one has. After the last, `has_ended` is set.
 */
struct error *monitor_step(struct monitor *monitor, int other_fd, bool *has_advanced);

/* Reads the lines and inlines of the files that hold a function, however long that takes. */
void monitor_read_source(struct monitor *monitor, const char *function);

/* The same for all files, from now on. */
void monitor_read_all_source(struct monitor *monitor);

/* Appends a warning about debug info that has been left unread, if there is any. */
void monitor_caveats(const struct monitor *monitor, string_vec *out);

void monitor_release(struct monitor *monitor);

/* The two displays. Both leave the command's status in `*status`. */
struct error *top_print(struct top_settings *settings, int *status);
struct error *top_browse(struct top_settings *settings, int *status);

/* Prints the tables for all of the run, and the warnings that the user has yet to see. */
void top_print_totals(struct monitor *monitor, bool has_shown_notes);
