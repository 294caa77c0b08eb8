/*
 * The analyses of a live run. Each is a file or folder here with a struct analysis_ops (see
 * lib/resolve/analysis.h), a function that creates it, and a row in the table in analyses.c.
 */
#pragma once

#include "lib/analysis/api/api.h"
#include "lib/analysis/heap/plan.h"
#include "lib/analysis/offcpu/program.h"
#include "lib/probe/probes.h"
#include "lib/resolve/analysis.h"

/* All pointers are borrowed, and outlive the resolver. */
struct analysis_context {
	struct resolver *resolver;
	const struct event_list *events;
	const struct probe_set *probes;
	struct wait_program *wait_program;
	const struct heap_plan *heap;
	const struct api *api;	  /* or NULL */
	struct sample_sink *sink; /* the resolver's, for samples that have no thread or stack */
	struct profile *profile;
	struct notifier notifier;

	/* Closes an event while the target runs. A RECORD_EVENT_REMOVED follows. */
	void (*remove_event)(void *session, const struct event *event);
	void *session;
};

/* Adds to the context's resolver each analysis that the run's events need. */
void analyses_add(const struct analysis_context *context);

/* Each returns NULL if no event of the run needs that analysis. */
struct analysis *uprobe_analysis_new(const struct analysis_context *context);
struct analysis *tracepoint_analysis_new(const struct analysis_context *context);
struct analysis *address_analysis_new(const struct analysis_context *context);
struct analysis *watchpoint_analysis_new(const struct analysis_context *context);
struct analysis *span_analysis_new(const struct analysis_context *context);
struct analysis *offcpu_analysis_new(const struct analysis_context *context);
struct analysis *weight_analysis_new(const struct analysis_context *context);
struct analysis *foreign_abi_analysis_new(const struct analysis_context *context);
struct analysis *goroutine_analysis_new(const struct analysis_context *context);
struct analysis *event_loop_analysis_new(const struct analysis_context *context);
struct analysis *heap_analysis_new(const struct analysis_context *context);
struct analysis *api_analysis_new(const struct analysis_context *context);
