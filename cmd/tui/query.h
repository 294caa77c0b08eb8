/*
 * What the UI thread asks the data thread to compute. A query holds strings instead of ids, so it
 * stays valid when prof top compacts the profile's tables.
 */
#pragma once

#include "lib/query/frames.h"

#define DEFAULT_KEYS "dso,sym"

enum view_kind {
	VIEW_FUNCTIONS,
	VIEW_CALLERS,
	VIEW_CALLEES,
	VIEW_SOURCE,
	VIEW_FLAME,
	VIEW_LABELS,
	VIEW_THREADS,
	VIEW_MODULES,
	VIEW_TALLY,
	VIEW_LOCKS,
	VIEW_MESSAGES,
	VIEW_TIMELINE,
	VIEW_EVENTS,
	VIEW_HELP,
	VIEW_COUNT
};

/* The key of a filter whose operand is "FROM TO", in nanoseconds from the start. */
#define TIME_RANGE_KEY "range"

struct filter {
	char *key;     /* NULL if the operand is a whole condition, as for --where */
	char *operand; /* NULL for the samples that lack the key */
	char *shown;   /* safe for a terminal */
};

typedef VEC(struct filter) filter_list;

/* The function that a callers, callees or source view is about. A NULL module matches any. */
struct focus {
	char *function, *module;
	char *source; /* FILE:LINE, if callees are to be those of one line */
};

struct query {
	uint64_t serial;
	enum view_kind view;
	struct focus focus;
	filter_list filters;
	char *keys; /* as for -s */
	uint32_t event;
	enum frames_choice frames;
	bool keeps_all_frames;	 /* `frames` only says which leaf the filters test */
	bool wants_instructions; /* in the source view */
	bool no_inlines;
	bool since_start, paused;
};

char *copy_or_null(const char *text);

void filter_list_add(filter_list *filters, const char *key, const char *operand, const char *shown);
void filter_list_truncate(filter_list *filters, size_t count);

void focus_release(struct focus *focus);

struct query query_copy(const struct query *query);
void query_release(struct query *query);
