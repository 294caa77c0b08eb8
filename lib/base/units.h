/* Numbers, sizes and times as people type and read them, and the clocks. */
#pragma once

#include "lib/base/vec.h"

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* CLOCK_MONOTONIC without our time namespace's offset, as in the timestamps of perf records. */
uint64_t clock_now_ns(void);
uint64_t clock_wall_ns(void);

/* The CLOCK_MONOTONIC offset of a process's time namespace. `pid` 0 means our own process. */
int64_t clock_namespace_offset_ns(uint32_t pid);

/* The CPU time of this process, and of this thread. */
uint64_t clock_cpu_ns(void);
uint64_t clock_thread_cpu_ns(void);

/* Each parser takes the whole text or returns false. */
bool parse_uint(const char *text, uint64_t *out);	     /* 12, 0x1f */
bool parse_count(const char *text, uint64_t *out);	     /* 1000, 1k, 2.5M */
bool parse_size(const char *text, uint64_t *out);	     /* 4096, 512K, 8MB */
bool parse_duration(const char *text, uint64_t *out_ns);     /* 10, 1.5s, 200ms, 1m30s */
bool parse_milliseconds(const char *text, uint64_t *out_ns); /* 500, 1.5s */
bool parse_percent(const char *text, double *out);	     /* 0.5, 2% */
bool parse_id_list(const char *text, id_vec *out);	     /* 0-2,5; skips duplicates */

/* Returned by value, so that one can be used in an argument list: format_size(n).text */
struct short_text {
	char text[40];
};

struct short_text format_count(uint64_t count); /* 12,345 */
struct short_text format_size(uint64_t bytes);	/* 1.2 MB */
struct short_text format_duration(uint64_t ns); /* 3.40 ms */

/* "99.7%". Never rounds to 0% or 100% unless that is exact. */
struct short_text format_share(uint64_t part, uint64_t whole);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
