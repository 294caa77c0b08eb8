/* Each contended lock, with its holders and waiters beneath it. */
#include "cmd/print/locks.h"
#include "cmd/tui/answer.h"
#include "cmd/tui/view.h"

enum {
	MAX_LOCKS = 1000,
	MAX_ACTIVITIES = 5,
	MAX_LINES = 50, /* under each heading */
	FUNCTIONS_IN_LINE = 8,
};

static uint32_t add_line(const struct build *b, uint32_t parent, struct buffer *text, uint64_t ns,
			 struct entry entry)
{
	entry.self = entry.total = (struct weight){ 1, ns };

	uint32_t number = build_add_named(b, parent, buffer_text(text), entry);

	text->size = 0;
	return number;
}

static uint32_t add_heading(const struct build *b, uint32_t parent, const char *text)
{
	return build_add_named(b, parent, text,
			       (struct entry){ .is_heading = true, .is_open = true });
}

static void add_role(const struct build *b, const struct lock_table *table,
		     const struct contended_lock *lock, enum lock_role role, uint32_t parent)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint32_t heading = add_heading(b, parent, lock_role_title(role));

	for (size_t i = 0; i < MIN(lock->stacks[role].count, MAX_LINES); i++) {
		const struct lock_stack *stack = &lock->stacks[role].items[i];
		uint32_t leaf = symbolizer_leaf(b->symbolizer, stack->stack);
		const char *function = tables_text(b->symbolizer->tables,
						   b->symbolizer->locations.items[leaf].function);

		/* A long tail of holders' doings would push the waiters off the screen. */
		if (role == LOCK_ACTIVITY && i >= MAX_ACTIVITIES)
			break;
		lock_stack_describe(&text, table, role, stack, FUNCTIONS_IN_LINE);
		add_line(b, heading, &text, stack->ns,
			 (struct entry){ .function = sheet_keep(b->sheet, function) });
	}
	buffer_add_text(&text, UNKNOWN_HOLDER);
	if (role == LOCK_HOLDERS && lock->unknown_ns)
		add_line(b, heading, &text, lock->unknown_ns, (struct entry){ 0 });
}

static void add_lock(const struct build *b, const struct lock_table *table,
		     const struct contended_lock *lock)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	lock_table_add_title(&text, table, lock);

	uint32_t parent = add_line(b, 0, &text, lock->wait_ns,
				   (struct entry){ .is_open = lock == table->locks.items });

	add_role(b, table, lock, LOCK_HOLDERS, parent);
	add_role(b, table, lock, LOCK_ACTIVITY, parent);
	add_role(b, table, lock, LOCK_WAITERS, parent);
	if (lock->pairs.count)
		parent = add_heading(b, parent, "Who waited for whom");
	for (size_t i = 0; i < MIN(lock->pairs.count, MAX_LINES); i++) {
		lock_pair_describe(&text, b->symbolizer->tables, &lock->pairs.items[i]);
		add_line(b, parent, &text, lock->pairs.items[i].ns, (struct entry){ 0 });
	}
}

static void build_locks(const struct build *b)
{
	const struct profile *profile = b->dataset->profile;
	struct slice slices[LOCK_ROLES] = { 0 };
	SCOPED(lock_table_release) struct lock_table table;

	for (enum lock_role role = 0; role < LOCK_ROLES; role++) {
		const struct profile_event *event =
			profile_find_event(profile, lock_role_events[role]);

		if (event)
			query_slice_of_event(b->query, b->dataset, event - profile->events.items,
					     &slices[role]);
	}
	lock_table_init(&table, b->symbolizer, slices, &(key_list){ 0 });
	b->sheet->figures = FIGURES_SHARE;
	b->sheet->counts_time = true;
	b->sheet->counts_hits = b->sheet->counts_bytes = b->sheet->is_weighed = false;
	b->sheet->is_tree = true;
	b->sheet->whole.period = table.wait_ns;
	sheet_add_column(b->sheet, "Lock", false);
	for (size_t i = 0; i < MIN(table.locks.count, MAX_LOCKS); i++)
		add_lock(b, &table, &table.locks.items[i]);
	if (!table.locks.count)
		vec_push(&b->sheet->remarks,
			 xstrdup(profile_find_event(profile, PROFILE_LOCK_HOLDER)
					 ? "no thread has blocked on a lock"
					 : "locks are seen only with --off-cpu, and as root"));
	for (enum lock_role role = 0; role < LOCK_ROLES; role++)
		slice_release(&slices[role]);
}

const struct view locks_view = {
	.title = "Locks",
	.hints = "Enter:callers +:expand /:search",
	.expands_stacks = true,
	.build = build_locks,
	.pane = &list_ops,
};
