/* Each process, with its threads beneath it. */
#include "cmd/tui/view.h"

enum {
	MAX_OPEN_PROCESSES = 4
};

enum {
	PID,
	TID,
	COMM
};

static uint64_t pid_of(const struct rows *rows, const struct row *row)
{
	struct value pid = grouping_value(&rows->grouping, row, PID);

	return pid.kind == VALUE_TEXT ? OTHER_ID : pid.bits;
}

static void add_threads(const struct build *b, const struct map *parents)
{
	SCOPED(rows_release) struct rows rows;
	SCOPED(map_release) struct map counts = { 0 };

	rows_init(&rows, b, "pid,tid", false);
	vec_for(row, &rows.grouping.rows)
		map_put(&counts, pid_of(&rows, row), map_get(&counts, pid_of(&rows, row)) + 1);
	vec_for(row, &rows.grouping.rows) {
		uint64_t pid = pid_of(&rows, row);
		bool says_nothing_new = map_get(&counts, pid) == 1 &&
					grouping_value(&rows.grouping, row, TID).bits == pid;

		if (pid != OTHER_ID && !says_nothing_new && map_get(parents, pid) &&
		    build_shows(b, row->self))
			build_add_value(b, map_get(parents, pid), &rows, row, TID);
	}
}

/* Lists the processes that prof top has merged into "(other)". Only their names are still known. */
static void add_folded(const struct build *b, uint32_t parent)
{
	SCOPED(rows_release) struct rows rows;

	rows_init(&rows, b, "pid,tid,comm", false);
	vec_for(row, &rows.grouping.rows) {
		if (pid_of(&rows, row) != OTHER_ID)
			continue;
		build_add_value(b, parent, &rows, row, COMM);
		build_add_term(b, &rows, row, PID);
	}
}

static void build_threads(const struct build *b)
{
	SCOPED(rows_release) struct rows rows;
	SCOPED(map_release) struct map parents = { 0 };

	b->sheet->figures = FIGURES_SHARE;
	b->sheet->is_tree = true;
	sheet_add_column(b->sheet, "Process and thread", false);
	rows_init(&rows, b, "pid", false);
	vec_for(row, &rows.grouping.rows) {
		if (!build_shows(b, row->self))
			continue;
		map_put(&parents, pid_of(&rows, row), build_add_value(b, 0, &rows, row, PID));
		vec_last(&b->sheet->entries).is_open =
			rows.grouping.rows.count <= MAX_OPEN_PROCESSES;
	}
	add_threads(b, &parents);
	if (map_get(&parents, OTHER_ID))
		add_folded(b, map_get(&parents, OTHER_ID));
}

const struct view threads_view = {
	.title = "Threads",
	.hints = "Enter:filter +:expand /:search s:sort",
	.is_sortable = true,
	.build = build_threads,
	.pane = &list_ops,
};
