/* From events as typed to what the kernel must be asked for. */
#pragma once

#include "lib/event/kernel.h"
#include "lib/event/syntax.h"

enum {
	DEFAULT_FREQUENCY = 999
};

/* The numbers are stored in recordings. */
enum event_kind {
	EVENT_COUNTER, /* sampled now and then */
};

struct event_source {
	struct perf_event_attr attr;
};

struct event {
	char *name;
	const char *unit;
	enum event_kind kind;
	struct sampling sampling; /* with the defaults filled in */
	bool user_only;
	/* What to count and how often; the capture adds what each sample holds. */
	VEC(struct event_source) sources;
};

struct event_list {
	VEC(struct event) events;
	struct kernel_support support;
};

struct event_request {
	const event_specs *specs; /* none means the default event */
	struct sampling sampling; /* for events that have no terms of their own */
	struct notifier notifier;
	perf_trial *trial; /* NULL means perf_try */
};

/* `list` starts zeroed, and must be released even after a failure. */
struct error *event_list_build(struct event_list *list, const struct event_request *request);
void event_list_release(struct event_list *list);
