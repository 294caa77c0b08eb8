/*
 * Compression lets a few kilobytes stand for gigabytes. So reading a recording may take a fixed
 * amount of memory, and beyond that only so much for each byte that has been read.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/tables.h"

enum {
	SAMPLE_CHARGE = 64, /* what a view may keep of a sample that differs from the last */
	DEEPEST_RECORDED_STACK = 1 << 17,
};

/* Zeroed means that nothing has been charged. */
struct memory_budget {
	uint64_t charged; /* bytes that are kept outside the tables; add to it */
	uint64_t read;	  /* bytes of the file, as far as it has been read */
	id_vec depths;	  /* by stack */
};

/* Fails if the tables, the charges and `coming` more bytes are too much after `read` bytes. */
struct error *memory_budget_check(struct memory_budget *budget, const struct tables *tables,
				  uint64_t read, uint64_t coming);

/* Fails if a stack that is new in the tables is too deep. */
struct error *memory_budget_check_depths(struct memory_budget *budget, const struct tables *tables);

void memory_budget_release(struct memory_budget *budget);
