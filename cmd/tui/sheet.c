#include "cmd/tui/sheet.h"

#include "lib/base/map.h"
#include "lib/base/text.h"

struct sheet *sheet_new(void)
{
	struct sheet *sheet = xcalloc(1, sizeof(*sheet));

	vec_push(&sheet->entries, (struct entry){ .is_open = true });
	return sheet;
}

void sheet_free(struct sheet *sheet)
{
	if (!sheet)
		return;
	interner_release(&sheet->strings);
	vec_release(&sheet->entries);
	vec_release(&sheet->cells);
	vec_release(&sheet->terms);
	vec_release(&sheet->tallies);
	vec_release(&sheet->tracks);
	vec_release(&sheet->colours);
	string_vec_release(&sheet->remarks);
	free(sheet);
}

void sheet_add_column(struct sheet *sheet, const char *title, bool holds_functions)
{
	SCOPED(buffer_release) struct buffer shown = { 0 };

	text_escape(&shown, bytes_of(title));
	sheet->columns[sheet->column_count++] =
		(struct column){ sheet_keep(sheet, buffer_text(&shown)),
				 text_width(buffer_text(&shown)), holds_functions, false };
}

static uint32_t add_entry(struct sheet *sheet, uint32_t parent, struct entry entry)
{
	uint32_t number = sheet->entries.count;
	struct entry *above = &sheet->entries.items[parent];

	entry.id = hash_u64(hash_u64(above->id) ^ entry.identity) | 1;
	entry.parent = parent;
	entry.first_cell = sheet->cells.count;
	entry.first_term = sheet->terms.count;
	if (above->last_child)
		sheet->entries.items[above->last_child].next_sibling = number;
	else
		above->first_child = number;
	above->last_child = number;
	vec_push(&sheet->entries, entry);
	return number;
}

uint32_t sheet_add(struct sheet *sheet, uint32_t parent, const char *identity, struct entry entry)
{
	for (const char *at = identity; *at; at++)
		entry.identity = hash_u64(entry.identity ^ (uint8_t)*at);
	return add_entry(sheet, parent, entry);
}

uint32_t sheet_add_same_name(struct sheet *sheet, uint32_t parent, uint32_t earlier,
			     struct entry entry)
{
	uint32_t cell = sheet->cells.items[sheet->entries.items[earlier].first_cell];

	entry.identity = sheet->entries.items[earlier].identity;
	entry.function = sheet->entries.items[earlier].function;

	uint32_t number = add_entry(sheet, parent, entry);

	vec_push(&sheet->cells, cell);
	return number;
}

void sheet_add_cell(struct sheet *sheet, const char *escaped)
{
	struct column *column =
		&sheet->columns[sheet->cells.count - vec_last(&sheet->entries).first_cell];

	if (strlen(escaped) > column->width)
		column->width = MAX(column->width, text_width(escaped));
	vec_push(&sheet->cells, sheet_keep(sheet, escaped));
}

void sheet_add_term(struct sheet *sheet, const char *key, const char *operand, const char *shown)
{
	struct entry *entry = &vec_last(&sheet->entries);
	struct term term = { key ? sheet_keep(sheet, key) : 0, sheet_keep(sheet, operand ?: ""),
			     sheet_keep(sheet, shown), !operand };

	for (uint32_t i = 0; i < entry->term_count; i++)
		if (sheet->terms.items[entry->first_term + i].shown == term.shown)
			return;
	vec_push(&sheet->terms, term);
	entry->term_count++;
}

uint32_t sheet_find(const struct sheet *sheet, uint64_t id)
{
	for (uint32_t entry = 1; id && entry < sheet->entries.count; entry++)
		if (sheet->entries.items[entry].id == id)
			return entry;
	return 0;
}

bool sheet_matches(const struct sheet *sheet, uint32_t entry, const char *text)
{
	bool is_exact = false;

	for (const char *at = text; *at; at++)
		is_exact |= *at >= 'A' && *at <= 'Z';
	for (size_t column = 0; column < sheet->column_count; column++) {
		const char *cell = sheet_cell(sheet, entry, column);

		if (is_exact ? strstr(cell, text) : strcasestr(cell, text))
			return true;
	}
	return false;
}
