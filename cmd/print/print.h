/* The printers of reports. */
#pragma once

#include "lib/profile/json.h"
#include "lib/profile/period.h"
#include "lib/query/section.h"

enum {
	PIPED_WIDTH = 100 /* where there is no terminal, function names are shortened to fit this */
};

/* Text output. `width` is the terminal's width, or 0 to never truncate a line. */
void print_run_header(FILE *out, const struct profile *profile, size_t width);
void print_section_header(FILE *out, const struct section *section);
void print_section_table(FILE *out, const struct section *section, size_t width);

void print_section_labels(FILE *out, const struct section *section, size_t width);

/* Appends what a row's cell shows, made safe for a terminal. */
void format_cell(struct buffer *out, const struct grouping *grouping, const struct row *row,
		 size_t key_index);
const char *key_title(const struct key *key);

void json_section(struct json *json, const struct section *section, FILE *out);

/* Closes the document's outermost object. */
void json_end_with_warnings(struct json *json, const string_vec *warnings, FILE *out);

/* These add members to an open object. */
void json_section_totals(struct json *json, const struct section *section);
void json_row_keys(struct json *json, const struct section *section, const struct row *row);
void json_row_weights(struct json *json, const struct row *row);

/*
 * Prints a CSV line's first fields: the event and the row's keys, or their titles if `row` is NULL.
 */
void print_csv_keys(FILE *out, const struct section *section, const struct row *row);
void print_csv_text(FILE *out, struct bytes text);
void print_csv_header(FILE *out, const struct section *section);
void print_csv_rows(FILE *out, const struct section *section);

struct report_stats {
	struct work_stats recording, reading;
	uint64_t by_stack_end[STACK_END_COUNT];
};

void print_stats(FILE *out, const struct report_stats *stats);
void json_stats(struct json *json, const struct report_stats *stats);
