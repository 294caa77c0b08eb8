/* Prints a table of counts in perf's layout, as separated values, or as JSON. */
#pragma once

#include "cmd/options.h"
#include "cmd/stat/table.h"

struct stat_printer {
	FILE *out;
	enum output_format format;
	const char *separator; /* for FORMAT_CSV */
	bool wants_header;     /* the names of the columns have yet to be printed */
	const char *subject;   /* what was counted, such as 'sleep 1' */
	bool has_intervals;
	bool has_spread;
};

void stat_print(struct stat_printer *printer, const struct stat_table *table);
