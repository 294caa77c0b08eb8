/*
 * Records in, samples out.
 *
 * Each sample record becomes a struct pending_sample (pending.h), and goes through three stages:
 *
 *   assemble.c  joins it with its BPF attachments and its stack record, and finds its thread;
 *   unwind.c    turns its registers and stack copy, or its call chain, into frames;
 *   intern.c    turns its thread, frames and labels into ids of the profile's tables.
 *
 * Analyses (analysis.h) see the sample between the stages, and language runtimes
 * (lib/runtime/runtime.h) take part in the last two. The resolver knows neither by name.
 */
#pragma once

#include "lib/resolve/options.h"

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

/* The language runtimes, so that they can be told what to expect before sampling starts. */
struct runtimes *resolver_runtimes(struct resolver *resolver);

/* The sink that takes the records, in time order. */
struct record_sink *resolver_input(struct resolver *resolver);

/* Says that all records until then have been given, and whether those were the last. */
struct error *resolver_advance(struct resolver *resolver, uint64_t now_ns, bool at_end);

/* Brings the profile's late names up to date, so that a writer can store them. */
void resolver_collect_names(struct resolver *resolver, bool is_last);

struct work_stats resolver_stats(const struct resolver *resolver);

/* In a live run, releases what no process has used since the last call. Call it between records. */
void resolver_sweep(struct resolver *resolver);

/* If this sees records before the input does, several threads share their unwinding. */
struct record_preview *resolver_preview(struct resolver *resolver);
