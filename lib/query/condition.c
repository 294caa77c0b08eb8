#include "lib/query/condition.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/durations.h"
#include "lib/symbol/demangle.h"

#include <math.h>

enum {
	UNKNOWN,
	FALSE,
	TRUE
};

static bool parse_number(const char *text, long double *out)
{
	char *end;

	*out = strtold(text, &end); /* a long double holds any 64-bit integer exactly */
	return end != text && !*end && isfinite(*out);
}

/* Takes the operator at the front of `text` and returns what follows it, or NULL. */
static const char *parse_test(struct condition *c, const char *text)
{
	c->negated = *text == '!';
	text += c->negated;
	if (*text == '~')
		c->test = TEST_MATCHES;
	else if (*text == '=')
		c->test = TEST_EQUAL;
	else if (!c->negated)
		c->test = *text == '<' ? TEST_LESS : TEST_GREATER;
	else
		return NULL;
	c->or_equal = (c->test == TEST_LESS || c->test == TEST_GREATER) && text[1] == '=';
	return text + 1 + c->or_equal;
}

static bool names_labels_state(const char *text)
{
	for (enum labels_state state = 0; state < LABELS_STATE_COUNT; state++)
		if (!strcmp(text, labels_state_name(state)))
			return true;
	return false;
}

static bool is_of_function(const struct condition *c)
{
	return c->key.kind == KEY_SYM || c->key.kind == KEY_STACK;
}

static struct error *parse_duration_operand(struct condition *c)
{
	const char *operand = c->operand;
	bool has_unit = *operand && !strchr("0123456789.", operand[strlen(operand) - 1]);

	c->is_percentile = *operand == 'p';
	if ((c->test == TEST_LESS || c->test == TEST_GREATER) &&
	    (c->is_percentile
		     ? parse_percent(operand + 1, &c->percent)
		     : (has_unit || !strcmp(operand, "0")) && parse_duration(operand, &c->ns)))
		return NULL;
	return error_new(
		ERROR_USAGE,
		"compare a duration by < or > with a time and its unit, or with a percentile, as in duration>50ms or duration>p99");
}

static struct error *parse_condition(struct condition *c, const char *text)
{
	bool lacks = *text == '!';
	size_t length = strcspn(text + lacks, "=!<>~");
	SCOPED(drop_memory) char *key = xstrndup(text + lacks, length);
	const char *rest = text + lacks + length;
	long double number;

	TRY(key_parse(text_trim(key), &c->key));
	if (c->key.kind == KEY_TIME)
		return error_new(ERROR_USAGE, "choose times with --time, as in --time 12:05,12:30");
	c->negated = lacks;
	if (!*rest)
		return NULL;

	bool is_spaced = length && rest[-1] == ' ';

	rest = lacks ? NULL : parse_test(c, rest);
	if (!rest)
		return error_new(ERROR_USAGE,
				 "write KEY, !KEY, or KEY with one of = != < > ~ and a value");
	c->operand = xstrdup(rest + (is_spaced && *rest == ' '));
	if (c->key.kind == KEY_DURATION)
		return parse_duration_operand(c);
	if (c->test == TEST_MATCHES)
		return pattern_compile(c->operand, REG_NOSUB, &c->pattern);
	if (c->test == TEST_EQUAL && is_of_function(c) && *c->operand)
		name_pattern_init(&c->function, c->operand);
	if ((c->key.kind == KEY_PID || c->key.kind == KEY_TID || c->key.kind == KEY_CPU) &&
	    !parse_number(c->operand, &number))
		return error_new(ERROR_USAGE,
				 "%s takes a number; to filter by thread name, use comm",
				 c->key.name);
	if (c->key.kind == KEY_LABELS_STATE && !names_labels_state(c->operand))
		return error_new(ERROR_USAGE, "labels_state is complete, cut or unread");
	return NULL;
}

static void condition_list_pop(condition_list *conditions)
{
	struct condition *c = &conditions->items[--conditions->count];

	key_release(&c->key);
	pattern_free(c->pattern);
	name_pattern_release(&c->function);
	vec_release(&c->function_verdicts);
	vec_release(&c->verdicts);
	vec_release(&c->frame_verdicts);
	free(c->operand);
	free(c->text);
}

struct error *condition_list_add(condition_list *conditions, const char *text)
{
	struct condition *c = vec_add(conditions);
	struct error *err = parse_condition(c, text);

	c->text = xstrdup(text);
	if (!err)
		return NULL;
	condition_list_pop(conditions);
	return error_wrap(err, "bad condition '%s'", text);
}

void condition_list_add_equal(condition_list *conditions, const struct key *key,
			      const char *operand)
{
	*vec_add(conditions) = (struct condition){
		.text = operand ? xasprintf("%s=%s", key->name, operand)
				: xasprintf("!%s", key->name),
		.key = { key->kind, xstrdup(key->name) },
		.test = operand ? TEST_EQUAL : TEST_HAS,
		.negated = !operand,
		.is_of_row = true,
		.operand = operand ? xstrdup(operand) : NULL,
	};
}

bool condition_list_has(const condition_list *conditions, enum key_kind kind)
{
	vec_for(c, conditions)
		if (c->key.kind == kind)
			return true;
	return false;
}

void condition_list_release(condition_list *conditions)
{
	while (conditions->count)
		condition_list_pop(conditions);
	vec_release(conditions);
}

void condition_list_forget(condition_list *conditions)
{
	vec_for(c, conditions) {
		vec_release(&c->verdicts);
		vec_release(&c->frame_verdicts);
		vec_release(&c->function_verdicts);
	}
}

/*
 * Whether the operand is `text` without a function's parameter list, or without a file's folders.
 */
static bool is_short_form(const struct condition *c, const char *text)
{
	size_t length = strlen(c->operand), full = strlen(text);

	if (is_of_function(c))
		return name_without_parameters(text) == length &&
		       !strncmp(text, c->operand, length);
	return (key_is_of_source(&c->key) || c->key.kind == KEY_FILE) && full > length &&
	       text[full - length - 1] == '/' && text_ends_with(text, c->operand);
}

/*
 * Ignores `negated`. The caller applies it, since for `stack` it negates the whole stack's result.
 */
static bool test_value(const struct condition *c, const struct tables *tables, struct value value)
{
	SCOPED(buffer_release) struct buffer buffer = { 0 };
	long double number, operand;

	if (value.kind == VALUE_NULL || c->test == TEST_HAS)
		return value.kind != VALUE_NULL;
	value_format(&buffer, tables, &value);

	const char *text = buffer_text(&buffer);

	if (c->test == TEST_MATCHES)
		return !regexec(c->pattern, text, 0, NULL, 0);
	if (c->test == TEST_EQUAL && value.kind == VALUE_TEXT)
		return !strcmp(text, c->operand) || is_short_form(c, text);

	bool wants_number = parse_number(c->operand, &operand);

	if (wants_number && !parse_number(text, &number))
		return false;

	int order = wants_number ? COMPARE(number, operand) : strcmp(text, c->operand);

	if (!order)
		return c->test == TEST_EQUAL || c->or_equal;
	return c->test == (order < 0 ? TEST_LESS : TEST_GREATER);
}

/*
 * Matches as a func: event does: the operand may omit template arguments, and also matches compiler
 * clones of the function, such as foo.constprop.0.
 */
static bool is_plain_form(struct condition *c, const char *name)
{
	const char *plain = c->function.plain;
	size_t word = strcspn(plain, ":. ");
	enum symbol_variant variant;

	if (!memmem(name, strlen(name), plain, word))
		return false;

	/* A PLT stub, such as malloc@plt, is not the function that it leads to. */
	SCOPED(drop_memory) char *stem = xstrndup(name, name_without_suffix(name));

	if (!strchr(stem, '@'))
		stem[symbol_stem(stem, &variant)] = 0;

	return name_pattern_matches(&c->function, stem);
}

static bool test_function(struct condition *c, struct symbolizer *symbolizer, uint32_t location)
{
	struct value name = location_value(symbolizer, &c->key, location);

	if (name.kind != VALUE_TEXT)
		return test_value(c, symbolizer->tables, name);

	uint8_t *verdict = vec_at(&c->function_verdicts, name.bits);

	if (*verdict == UNKNOWN)
		*verdict = test_value(c, symbolizer->tables, name) ||
					   (c->function.text &&
					    is_plain_form(
						    c, tables_text(symbolizer->tables, name.bits)))
				   ? TRUE
				   : FALSE;
	return *verdict == TRUE;
}

static bool test_location(struct condition *c, struct symbolizer *symbolizer, uint32_t location)
{
	const struct tables *tables = symbolizer->tables;
	const struct module *module =
		tables_frame_module(tables, symbolizer->locations.items[location].frame);

	if (c->key.kind == KEY_DSO && c->test == TEST_EQUAL &&
	    !strcmp(c->operand, tables_text(tables, module->path)))
		return true;
	if (c->key.kind == KEY_SYM && c->test == TEST_HAS)
		return symbolizer->locations.items[location].named;
	if (is_of_function(c))
		return test_function(c, symbolizer, location);
	return test_value(c, tables, location_value(symbolizer, &c->key, location));
}

/* Code that was inlined into a function is part of that function too. */
static bool covers_all_inline_levels(const struct condition *c)
{
	return c->key.kind == KEY_STACK || (c->key.kind == KEY_SYM && !c->is_of_row &&
					    (c->test == TEST_EQUAL || c->test == TEST_MATCHES));
}

static bool test_frame(struct condition *c, struct symbolizer *symbolizer, uint32_t frame)
{
	uint8_t *verdict = vec_at(&c->frame_verdicts, frame);

	if (*verdict == UNKNOWN) {
		struct location_range range = symbolizer_locations(symbolizer, frame);
		uint32_t end = covers_all_inline_levels(c) ? range.end : range.first + 1;

		*verdict = FALSE;
		for (uint32_t location = range.first; location < end; location++)
			if (test_location(c, symbolizer, location))
				*verdict = TRUE;
	}
	return *verdict == TRUE;
}

/*
 * Whether any frame of the stack matches. Walks toward the root until a frame matches or a caller
 * has a cached result, and then caches the result for every stack on the way.
 */
static bool test_stack(struct condition *c, struct symbolizer *symbolizer, uint32_t stack)
{
	const struct tables *tables = symbolizer->tables;
	uint8_t *verdicts = vec_at(&c->verdicts, stack) - stack;
	uint32_t top = stack;

	verdicts[0] = FALSE;
	while (verdicts[top] == UNKNOWN) {
		if (test_frame(c, symbolizer, tables_stack(tables, top)->frame))
			verdicts[top] = TRUE;
		else
			top = tables_stack(tables, top)->caller;
	}
	for (; stack != top; stack = tables_stack(tables, stack)->caller)
		verdicts[stack] = verdicts[top];
	return verdicts[top] == TRUE;
}

static bool test_labels_state(struct condition *c, struct tables *tables, enum labels_state state)
{
	uint8_t *verdict = vec_at(&c->verdicts, state);

	if (*verdict == UNKNOWN) {
		struct value name = { .kind = VALUE_TEXT,
				      .bits = tables_add_text(tables, labels_state_name(state)) };

		*verdict = test_value(c, tables, name) ? TRUE : FALSE;
	}
	return *verdict == TRUE;
}

static bool test_duration(const struct condition *c, const struct tables *tables, uint32_t id)
{
	const struct span_duration *duration =
		table_get(&tables->durations, struct span_duration, id);

	if (!id || c->test == TEST_HAS)
		return id;

	int order = c->is_percentile ? duration_compare_to_percentile(duration, c->percent)
				     : COMPARE(duration->ns, c->ns);

	return order ? c->test == (order < 0 ? TEST_LESS : TEST_GREATER) : c->or_equal;
}

static bool test_context(struct condition *c, struct symbolizer *symbolizer,
			 const struct sample_context *context, uint32_t shown)
{
	struct tables *tables = symbolizer->tables;

	/* The browser selects a row of durations by its text. */
	if (c->key.kind == KEY_DURATION)
		return c->test == TEST_EQUAL
			       ? test_value(c, tables, context_value(tables, &c->key, context))
			       : test_duration(c, tables, context->duration);
	if (c->key.kind == KEY_STACK)
		return test_stack(c, symbolizer, context->stack);
	if (c->key.kind == KEY_LABELS_STATE)
		return test_labels_state(c, symbolizer->tables, context->labels_state);
	if (key_is_of_frame(&c->key))
		return test_frame(c, symbolizer, tables_stack(tables, shown)->frame);

	/* CPU_UNKNOWN wraps to 0. */
	uint32_t subject = c->key.kind == KEY_LABEL ? context->labels
			   : c->key.kind == KEY_CPU ? context->cpu + 1
						    : context->thread;
	uint8_t *verdict = vec_at(&c->verdicts, subject);

	if (*verdict == UNKNOWN)
		*verdict = test_value(c, tables, context_value(tables, &c->key, context)) ? TRUE
											  : FALSE;
	return *verdict == TRUE;
}

bool condition_list_holds(condition_list *conditions, struct symbolizer *symbolizer,
			  const struct sample_context *context, uint32_t shown)
{
	vec_for(c, conditions)
		if (test_context(c, symbolizer, context, shown) == c->negated)
			return false;
	return true;
}

bool condition_list_select(condition_list *conditions, struct symbolizer *symbolizer,
			   const struct sample_context *context, uint32_t shown)
{
	bool all_hold = true;

	vec_for(c, conditions) {
		if (!all_hold && c->has_held)
			continue;

		bool holds = test_context(c, symbolizer, context, shown) != c->negated;

		c->has_held |= holds;
		all_hold &= holds;
	}
	return all_hold;
}
