/*
 * Protects against decompression bombs, where a few kilobytes expand to gigabytes. Reading a
 * recording may use a fixed amount of memory, plus a multiple of the file bytes read so far.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/tables.h"

enum {
	/* Bytes charged for a sample whose context differs from the previous one's. */
	SAMPLE_CHARGE = 64,
	DEEPEST_RECORDED_STACK = 1 << 17,
};

/* Zeroed means that nothing has been charged. */
struct memory_budget {
	uint64_t charged; /* bytes kept outside the tables; the caller adds to it */
	uint64_t read;	  /* bytes of the file read so far */
	id_vec depths;	  /* by stack */
};

/* Fails if `charged` and `uncharged`, such as the tables, exceed the budget for `read` file bytes.
 */
struct error *memory_budget_check(struct memory_budget *budget, uint64_t read, uint64_t uncharged);

/* Fails if a stack added since the last call is deeper than DEEPEST_RECORDED_STACK. */
struct error *memory_budget_check_depths(struct memory_budget *budget, const struct tables *tables);

void memory_budget_release(struct memory_budget *budget);
