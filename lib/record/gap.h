/* A notice of our own: a ring of small records may have lost some during a stretch of time. */
#pragma once

#include "lib/record/record.h"

/* It is a loss of no known size, from no event. */
static inline struct record record_gap(uint64_t from_ns, uint64_t until_ns)
{
	return (struct record){ .kind = RECORD_LOST, .time_ns = from_ns, .id = until_ns };
}

/* When the gap ends; 0 for any other record. */
static inline uint64_t record_gap_end_ns(const struct record *record)
{
	return record->kind == RECORD_LOST && !record->layout ? record->id : 0;
}
