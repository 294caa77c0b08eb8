/* The source lines of one function with their cost, ready for the screen or for text. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/symbol/symbolizer.h"

struct annotation_line {
	enum {
		LINE_FILE,	  /* the heading of a file; its text is the path */
		LINE_SOURCE,	  /* its text is empty if the source file was not found */
		LINE_GAP,	  /* lines without cost are left out here */
		LINE_UNKNOWN,	  /* the cost of code that has no line information */
		LINE_INSTRUCTION, /* only in a listing: see lib/query/asm/listing.h */
	} kind;
	uint32_t file; /* a string of the tables */
	uint32_t number;
	struct weight self, total;
	char *text; /* safe for a terminal */

	/* In a listing. */
	uint64_t addr, jumps_to;
	char *margin; /* with the arrows of loops */
};

struct annotation {
	VEC(struct annotation_line) lines;
	struct weight self, total; /* of the function */
	string_vec caveats;
	bool is_listing;
	int address_width; /* 0 unless it has instructions */
};

/* `function` and `dso` are strings of the tables; a `dso` of 0 means any. */
void annotation_init(struct annotation *annotation, struct symbolizer *symbolizer,
		     const struct slice *slice, uint32_t function, uint32_t dso);
void annotation_release(struct annotation *annotation);
