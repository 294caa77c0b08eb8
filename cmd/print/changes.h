/* The printers of comparisons. */
#pragma once

#include "cmd/print/print.h"
#include "cmd/view/sides.h"

/* One event's comparison, with the reports of its sides. */
struct changes {
	const struct sides *sides;
	const struct view_settings *view;
	struct section sections[SIDE_COUNT];
	struct comparison comparison;
	bool by_share, by_call;
};

/* Whether the row's share reaches --percent-limit on at least one side. */
bool change_is_shown(const struct changes *changes, const struct change *change);

/* Appends the value of a key, made safe for a terminal. */
void format_change_cell(struct buffer *out, const struct changes *changes,
			const struct change *change, size_t key_index);

void print_changes_text(FILE *out, const struct changes *changes, size_t width);
void print_changes_csv(FILE *out, const struct changes *changes, bool with_header);
void json_changes(struct json *json, const struct changes *changes, FILE *out);
