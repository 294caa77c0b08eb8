/*
 * The core of prof top: a live session whose samples are aggregated in intervals. print.c shows
 * them as plain text, and browse.c in the browser.
 */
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
	SOURCE_DEFERRED
};

/* Zero-initialise it. It points into itself, so it must not be moved or copied. */
struct monitor {
	struct top_settings *settings;
	struct session session;
	struct symbolizer symbolizer;
	struct selection selection;
	struct history history;

	uint64_t due_ns;      /* when the present interval ends */
	uint64_t delivery_ns; /* when the latest sample was delivered */
	bool starts_quickly;  /* shorten the first intervals, so that the screen fills early */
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
 * Processes records until session work has been done, `other_fd` (-1 for none) is readable, or the
 * interval ends. `*has_advanced` says whether an interval ended. After the last one, `has_ended` is
 * set.
 */
struct error *monitor_poll(struct monitor *monitor, int other_fd, bool *has_advanced);

/*
 * Reads source lines and inlined functions for the modules that contain `function`, however large
 * their debug info is.
 */
void monitor_read_source(struct monitor *monitor, const char *function);

/* Reads source lines and inlined functions for every module from now on. */
void monitor_read_all_source(struct monitor *monitor);

/* Appends a warning about debug info that has been left unread, if there is any. */
void monitor_caveats(const struct monitor *monitor, string_vec *out);

void monitor_release(struct monitor *monitor);

/* Run prof top as plain text, or in the browser. Both put the command's exit code in `*status`. */
struct error *top_print(struct top_settings *settings, int *status);
struct error *top_browse(struct top_settings *settings, int *status);

/*
 * Prints the tables for the whole run, and its warnings. With `has_shown_notes`, the profile's
 * notes were printed as they arose and are not repeated.
 */
void top_print_totals(struct monitor *monitor, bool has_shown_notes);
