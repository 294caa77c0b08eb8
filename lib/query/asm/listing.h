/* The instructions of one function with their cost, between the source lines that they are from. */
#pragma once

#include "lib/query/annotation.h"

/*
 * Like annotation_init(). An instruction's self cost is the samples whose innermost function is
 * this one, as in a report, and its total adds the inlined code and the calls there. Of a function
 * that was inlined, it lists the instructions in each sampled copy.
 */
void listing_init(struct annotation *annotation, struct symbolizer *symbolizer,
		  const struct slice *slice, uint32_t function, uint32_t dso);

/* Lists the source lines or, if the function has none but its code is at hand, the instructions. */
void listing_init_best(struct annotation *annotation, struct symbolizer *symbolizer,
		       const struct slice *slice, uint32_t function, uint32_t dso);

/* In a long listing, replaces the runs of lines that are far from any cost by a LINE_GAP each. */
void listing_shorten(struct annotation *annotation);

/* Appends a line of a listing as it is shown after its figures. */
void listing_format_line(struct buffer *out, const struct annotation *annotation,
			 const struct annotation_line *line);
