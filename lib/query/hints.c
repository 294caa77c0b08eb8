#include "lib/query/hints.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

enum {
	MAX_LISTED = 8,
	MAX_SUGGESTED_FUNCTIONS = 3,
	MAX_COMPARED_VALUES = 10000,
	LISTED_WIDTH = 60, /* of each */
};

static void add_quoted(struct buffer *out, const char *text)
{
	struct bytes shown = { text, strnlen(text, LISTED_WIDTH) };
	bool is_cut = text[shown.size];

	if (is_cut)
		shown = utf8_trim(shown);
	buffer_printf(out, "'%.*s%s'", (int)shown.size, (const char *)shown.data,
		      is_cut ? "..." : "");
}

/*
 * Appends "did you mean" if `wanted`, which may be NULL, is close to one of the choices. Otherwise
 * lists the first few choices.
 */
static void add_choices(struct buffer *out, const char *wanted, const string_vec *choices)
{
	struct suggestion near = { .word = wanted };

	vec_for(choice, choices)
		if (wanted)
			suggestion_offer(&near, *choice);
	if (near.best) {
		buffer_printf(out, "; did you mean '%s'?", near.best);
		return;
	}
	for (size_t i = 0; i < MIN(choices->count, MAX_LISTED); i++) {
		buffer_add_text(out, i ? ", " : "; the recording has ");
		add_quoted(out, choices->items[i]);
	}
	if (choices->count > MAX_LISTED)
		buffer_add_text(out, " and more");
}

static bool is_missing(const struct selection *s, const struct key *key)
{
	if (key->kind == KEY_LABEL)
		return !interner_find(&s->label_keys, bytes_of(key_label(key)));
	return (key->kind == KEY_CGROUP && !s->has_cgroups) ||
	       (key->kind == KEY_CPU && !s->has_cpus) ||
	       (key->kind == KEY_DURATION && !s->has_durations);
}

static void explain_missing_key(string_vec *out, const struct selection *s, const struct key *key)
{
	SCOPED(string_vec_release) string_vec labels = { 0 };
	SCOPED(buffer_release) struct buffer text = { 0 };

	for (uint32_t id = 1; id < interner_end(&s->label_keys); id++) {
		struct bytes name = interner_get(&s->label_keys, id);

		vec_push(&labels, xstrndup(name.data, name.size));
	}
	if (key->kind == KEY_DURATION) {
		buffer_add_text(
			&text,
			"no sample has a duration, as none is inside a span; record with --span");
	} else if (key->kind != KEY_LABEL) {
		buffer_printf(
			&text,
			"no sample has a %s, because the recording does not include that field",
			key->name);
	} else {
		buffer_printf(&text, "no sample has the label '%s'", key_label(key));
		add_choices(&text, key_label(key), &labels);
		if (!labels.count)
			buffer_add_text(
				&text,
				", or any other label; 'prof help labels' says how to record labels");
	}
	if (!string_vec_contains(out, buffer_text(&text)))
		vec_push(out, xstrdup(buffer_text(&text)));
}

struct distinct_values {
	struct tables *tables;
	struct interner seen;
	string_vec texts;
};

static void distinct_values_release(struct distinct_values *values)
{
	interner_release(&values->seen);
	string_vec_release(&values->texts);
}

static void add_value(struct distinct_values *values, struct value value)
{
	if (value.kind == VALUE_NULL || values->texts.count == MAX_COMPARED_VALUES)
		return;

	SCOPED(buffer_release) struct buffer text = { 0 };
	uint32_t next = interner_end(&values->seen);

	value_format(&text, values->tables, &value);
	if (interner_add(&values->seen, buffer_bytes(&text)) == next)
		vec_push(&values->texts, xstrdup(buffer_text(&text)));
}

/* Collects the values that a condition was tested against, from its cache of results. */
static void add_tested_values(struct distinct_values *values, const struct condition *c,
			      struct symbolizer *symbolizer)
{
	for (uint32_t frame = 1; frame < c->frame_verdicts.count; frame++)
		if (c->frame_verdicts.items[frame])
			add_value(values,
				  location_value(symbolizer, &c->key,
						 symbolizer_locations(symbolizer, frame).first));
	for (uint32_t subject = 1; subject < c->verdicts.count; subject++) {
		struct sample_context context = { .cpu = subject - 1 };

		if (c->key.kind == KEY_LABEL)
			context.labels = subject;
		else if (c->key.kind != KEY_CPU)
			context.thread = subject;
		if (c->verdicts.items[subject])
			add_value(values, context_value(values->tables, &c->key, &context));
	}
}

static void add_near_functions(struct buffer *out, const struct condition *c,
			       struct symbolizer *symbolizer)
{
	SCOPED(name_pattern_release) struct name_pattern pattern;
	SCOPED(string_vec_release) string_vec nearest = { 0 };
	SCOPED(buffer_release) struct buffer plain = { 0 };
	SCOPED(map_release) struct map seen = { 0 };
	size_t least = SIZE_MAX;

	name_pattern_init(&pattern, c->operand);
	vec_for(location, &symbolizer->locations) {
		if (!location->named || map_get(&seen, location->function))
			continue;
		map_put(&seen, location->function, true);

		const char *name = tables_text(symbolizer->tables, location->function);

		plain.size = 0;
		name_add_plain(&plain, name);

		size_t distance = name_pattern_distance(&pattern, buffer_text(&plain));
		/* At distance 0 only the parameters or template arguments differ, so show them. */
		const char *shown = distance ? buffer_text(&plain) : name;

		if (distance == SIZE_MAX || distance > least || !strcmp(shown, c->operand))
			continue;
		if (distance < least)
			string_vec_release(&nearest);
		least = distance;
		if (nearest.count < MAX_SUGGESTED_FUNCTIONS &&
		    !string_vec_contains(&nearest, shown))
			vec_push(&nearest, xstrdup(shown));
	}
	vec_for(name, &nearest)
		buffer_printf(out, "%s'%s'", name == nearest.items ? "; did you mean " : " or ",
			      *name);
	if (nearest.count)
		buffer_add_text(out, "?");
	else if (c->key.kind == KEY_SYM)
		buffer_add_text(
			out,
			"; sym= matches only the function that was running, while stack= matches its callers too");
	else
		buffer_add_text(out, "; stack~REGEX matches a part of a name");
}

static void explain_condition(string_vec *out, const struct selection *s, const struct condition *c)
{
	SCOPED(distinct_values_release)
	struct distinct_values values = { .tables = &s->profile->tables };
	SCOPED(buffer_release) struct buffer text = { 0 };
	bool is_equality = c->test == TEST_EQUAL && !c->negated;

	buffer_printf(&text, "no sample matches '%s'", c->text);
	if (c->key.kind == KEY_SYM || c->key.kind == KEY_STACK) {
		if (is_equality)
			add_near_functions(&text, c, s->symbolizer);
	} else if (c->key.kind != KEY_LABELS_STATE) {
		bool is_number =
			c->key.kind == KEY_PID || c->key.kind == KEY_TID || c->key.kind == KEY_CPU;

		/*
		 * The cached results are indexed by table ids, which a live run may have reset
		 * since.
		 */
		if (s->generation == values.tables->generation)
			add_tested_values(&values, c, s->symbolizer);
		add_choices(&text, is_equality && !is_number ? c->operand : NULL, &values.texts);
	}
	vec_push(out, xstrdup(buffer_text(&text)));
}

void hints_of_selection(string_vec *out, const struct selection *s, const key_list *sort_keys)
{
	bool is_explained = false;

	if (s->wanted_count && !s->in_time_count && time_ranges_have(&s->rules->times, TIME_WALL)) {
		uint64_t shift_ns = s->profile->start_wall_ns - s->profile->start_ns;

		vec_push(out, xasprintf("no sample is within --time; the samples run from %s to %s",
					format_date(s->first_ns + shift_ns, 3).text,
					format_date(s->last_ns + shift_ns, 3).text));
	} else if (s->wanted_count && !s->in_time_count) {
		vec_push(
			out,
			xasprintf(
				"no sample is within --time; the samples run from +%s to +%s, or from %.6f to %.6f",
				format_duration(s->first_ns -
						MIN(s->first_ns, s->profile->start_ns))
					.text,
				format_duration(s->last_ns - MIN(s->last_ns, s->profile->start_ns))
					.text,
				(double)s->first_ns / NS_PER_S, (double)s->last_ns / NS_PER_S));
	}
	if (!s->in_time_count)
		return;
	if (s->rules->frames == SHOW_MANAGED && !s->frames.has_managed)
		vec_push(
			out,
			xstrdup("no sample has Python, Ruby, PHP, Java or JavaScript frames; leave out --frames, or see 'prof help languages'"));
	vec_for(key, sort_keys)
		if (is_missing(s, key))
			explain_missing_key(out, s, key);
	vec_for(rewrite, &s->rules->rewrites)
		if (is_missing(s, &rewrite->key))
			explain_missing_key(out, s, &rewrite->key);
	vec_for(c, &s->rules->conditions) {
		if (is_missing(s, &c->key))
			explain_missing_key(out, s, &c->key);
		else if (!c->has_held)
			explain_condition(out, s, c);
		is_explained |= !c->has_held;
	}
	if (!s->kept_count && !is_explained)
		vec_push(
			out,
			xstrdup("each condition matches some samples, but no sample matches all of them; to accept either of two values, write KEY~'^(A|B)$'"));
}
