/*
 * Between the two threads of a browser. One owns the samples and answers queries, which can take
 * long; the other owns the terminal, and so never keeps a key waiting.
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
	char *where; /* the conditions of the command line */
	uint32_t event_number, event_count;
	uint32_t next_event;
	uint64_t frequency;
	bool is_span, counts_hits, has_stacks, has_cpus, has_spans, has_ended;
	uint64_t samples, unfiltered, whole_stacks, lost;
	uint64_t duration_ns;
	double own_cpu_percent;
	struct short_text slowdown; /* of the target; empty if it is not known */
	struct coverage coverage;
	string_vec label_keys; /* as for -s */
	string_vec warnings;   /* not escaped */
};

struct reply {
	uint64_t serial; /* the query's */
	struct summary summary;
	struct sheet *sheet; /* NULL for a view that the browser fills itself */
};

/* From the browser. A query replaces one that still waits. */
struct orders {
	struct query query; /* none if its serial is 0 */
	bool reset, quit;
	char *save_path;
};

/* To the browser. */
struct news {
	struct reply *reply;
	char *notice; /* not escaped */
	bool close;
};

struct link {
	pthread_mutex_t lock;
	int orders_fd, news_fd; /* readable when there are some */
	struct orders orders;
	struct news news;
};

struct error *link_init(struct link *link);
void link_release(struct link *link);

/* These add to what waits, and take over what the argument owns. */
void link_order(struct link *link, struct orders orders);
void link_tell(struct link *link, struct news news);

/* These never wait. The caller releases the result. */
struct orders link_take_orders(struct link *link);
struct news link_take_news(struct link *link);

void summary_release(struct summary *summary);
void orders_release(struct orders *orders);
void news_release(struct news *news);
