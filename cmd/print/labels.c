/* The label keys that a report's samples have, each with its heaviest values. */
#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/fieldset.h"
#include "lib/profile/waits.h"
#include "lib/record/trace_format.h"

enum {
	MAX_KEYS = 8,
	MAX_VALUES = 5,
	WIDEST_VALUE = 100,
	INDENT = 9
};

struct key_weight {
	uint64_t period;
	uint32_t key;
};

typedef VEC(struct key_weight) key_weights;

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct key_weight *a = left, *b = right;

	return COMPARE(b->period, a->period) ?: COMPARE(a->key, b->key);
}

static void find_keys(key_weights *keys, const struct section *s)
{
	SCOPED(map_release) struct map positions = { 0 };

	vec_for(bucket, &s->slice.buckets) {
		struct values labels = tables_set(
			s->tables, aggregate_context(s->slice.aggregate, *bucket)->labels);

		for (const struct value *label = labels.items; label < labels.items + labels.count;
		     label++) {
			/* The tables above have told idle waits apart. */
			if (s->event->kind == PROFILE_OFF_CPU &&
			    !strcmp(tables_text(s->tables, label->key), IDLE_LABEL))
				continue;
			if (!map_get(&positions, label->key))
				map_put(&positions, label->key, keys->count + 1);

			struct key_weight *key = vec_at(keys, map_get(&positions, label->key) - 1);

			key->key = label->key;
			key->period += s->slice.aggregate->weights.items[*bucket].period;
		}
	}
	vec_sort(keys, compare_heaviest_first);
}

/*
 * One pass of a selection sort: moves the heaviest remaining row to `position`. Fully sorting a
 * million request ids to show five would take longer than the rest of the report.
 */
static void select_heaviest(struct grouping *grouping, size_t position)
{
	struct row *rows = grouping->rows.items, *heaviest = &rows[position];

	for (struct row *row = heaviest; row < rows + grouping->rows.count; row++)
		if (row->self.period > heaviest->self.period)
			heaviest = row;

	struct row displaced = rows[position];

	rows[position] = *heaviest;
	*heaviest = displaced;
}

static void print_key(FILE *out, const struct section *s, uint32_t name, size_t width)
{
	SCOPED(key_list_release) key_list keys = { 0 };
	SCOPED(grouping_release) struct grouping grouping = { 0 };
	SCOPED(buffer_release) struct buffer cell = { 0 }, fitted = { 0 };
	uint64_t rest = s->slice.weight.period;
	size_t shown = 0;

	vec_push(&keys,
		 (struct key){ KEY_LABEL, xasprintf("label:%s", tables_text(s->tables, name)) });
	grouping_init(&grouping, &keys, s->grouping.symbolizer, &s->slice, false);
	text_escape(&cell, bytes_of(keys.items[0].name));
	fprintf(out, "\n# Group by this label with -s %s\n", buffer_text(&cell));
	for (; shown < MIN(grouping.rows.count, MAX_VALUES); shown++) {
		select_heaviest(&grouping, shown);

		const struct row *row = &grouping.rows.items[shown];

		cell.size = fitted.size = 0;
		format_cell(&cell, &grouping, row, 0);
		text_fit(&fitted, buffer_text(&cell),
			 width > 2 * (size_t)INDENT ? width - 2 * (size_t)INDENT : WIDEST_VALUE);
		fprintf(out, "%6.2f%% %8s  %s\n", percent_of(row->self.period, s->whole),
			format_count(row->self.samples).text, buffer_text(&fitted));
		rest -= row->self.period;
	}
	if (shown < grouping.rows.count)
		fprintf(out, "%6.2f%% %8s  (%s more)\n", percent_of(rest, s->whole), "",
			format_count(grouping.rows.count - shown).text);
}

static void print_fields(FILE *out, const struct profile_event *event)
{
	SCOPED(drop_trace_format)
	struct trace_format *format =
		event->format && *event->format ? trace_format_parse(event->format) : NULL;
	SCOPED(buffer_release) struct buffer names = { 0 }, safe = { 0 };

	if (format)
		trace_format_list_names(format, ", ", &names);
	text_escape(&safe, buffer_bytes(&names));
	if (safe.size)
		fprintf(out, "\n# Group by a field with -s label:NAME: %s\n", buffer_text(&safe));
}

void print_section_labels(FILE *out, const struct section *s, size_t width)
{
	SCOPED(drop_vec) key_weights keys = { 0 };
	SCOPED(buffer_release) struct buffer others = { 0 };

	find_keys(&keys, s);
	for (size_t i = 0; i < keys.count; i++) {
		if (i < MAX_KEYS) {
			print_key(out, s, keys.items[i].key, width);
		} else if (i < MAX_LABELS) {
			buffer_add_text(&others, i > MAX_KEYS ? ", " : "");
			text_escape(&others, tables_string(s->tables, keys.items[i].key));
		}
	}
	print_fields(out, s->event);
	if (others.size)
		fprintf(out, "\n# More label keys: %s%s\n", buffer_text(&others),
			keys.count > MAX_LABELS ? ", ..." : "");
}
