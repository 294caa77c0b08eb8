#include "lib/event/syntax.h"

#include "lib/base/buffer.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/counter.h"

#include <ctype.h>

struct error *sampling_parse_frequency(struct sampling *sampling, const char *text)
{
	sampling->period = 0;
	if (!strcmp(text, "max"))
		sampling->frequency =
			io_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 10000);
	else if (!parse_count(text, &sampling->frequency) || !sampling->frequency)
		return error_new(
			ERROR_USAGE,
			"'%s' is not a frequency; give samples per second, such as 999 or 4k",
			text);
	return NULL;
}

struct error *sampling_parse_period(struct sampling *sampling, const char *text)
{
	sampling->frequency = 0;
	if (!parse_count(text, &sampling->period) || !sampling->period)
		return error_new(
			ERROR_USAGE,
			"'%s' is not a period; give events per sample, such as 100000 or 1M", text);
	return NULL;
}

static struct error *parse_stack_size(struct sampling *sampling, const char *text)
{
	uint64_t size;

	/* People write 64K for the largest copy. */
	if (!parse_size(text, &size) || size < 8 || size > 64 << 10)
		return error_new(ERROR_USAGE, "'%s' is not a stack size; give 8 to %d bytes", text,
				 MAX_STACK_COPY);
	sampling->stack_size = MIN((size + 7) & ~UINT64_C(7), MAX_STACK_COPY);
	return NULL;
}

struct error *sampling_parse_call_graph(struct sampling *sampling, const char *text)
{
	if (!strcmp(text, "fp"))
		sampling->call_graph = CALL_GRAPH_FP;
	else if (!strcmp(text, "none") || !strcmp(text, "no"))
		sampling->call_graph = CALL_GRAPH_NONE;
	else if (!strcmp(text, "dwarf") || text_starts_with(text, "dwarf,"))
		sampling->call_graph = CALL_GRAPH_DWARF;
	else
		return error_new(ERROR_USAGE,
				 "unknown call-graph mode '%s'; use dwarf, dwarf,BYTES, fp or none",
				 text);
	return strchr(text, ',') ? parse_stack_size(sampling, strchr(text, ',') + 1) : NULL;
}

struct error *value_type_parse(const char *text, struct value_type *out)
{
	static const struct {
		const char *name;
		struct value_type type;
	} types[] = {
		{ "s8", { FORM_SIGNED, 1 } },	 { "s16", { FORM_SIGNED, 2 } },
		{ "s32", { FORM_SIGNED, 4 } },	 { "s64", { FORM_SIGNED, 8 } },
		{ "u8", { FORM_UNSIGNED, 1 } },	 { "u16", { FORM_UNSIGNED, 2 } },
		{ "u32", { FORM_UNSIGNED, 4 } }, { "u64", { FORM_UNSIGNED, 8 } },
		{ "x8", { FORM_HEX, 1 } },	 { "x16", { FORM_HEX, 2 } },
		{ "x32", { FORM_HEX, 4 } },	 { "x64", { FORM_HEX, 8 } },
		{ "f32", { FORM_FLOAT, 4 } },	 { "f64", { FORM_FLOAT, 8 } },
		{ "str", { FORM_STRING, 8 } },	 { "string", { FORM_STRING, 8 } },
		{ "sym", { FORM_SYMBOL, 8 } },	 { "demangle", { FORM_DEMANGLE, 8 } },
	};
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!strcmp(text, types[i].name)) {
			*out = types[i].type;
			return NULL;
		}
	}
	if (text_starts_with(text, "char[")) {
		unsigned long size = strtoul(text + strlen("char["), &end, 10);

		*out = (struct value_type){ FORM_CHARS, size };
		if (!strcmp(end, "]") && size > LONGEST_PROBE_STRING)
			return error_new(ERROR_USAGE, "'%s' is too long; the most is char[%d]",
					 text, LONGEST_PROBE_STRING);
		if (!strcmp(end, "]") && size)
			return NULL;
	}
	return error_new(
		ERROR_USAGE,
		"unknown type '%s'; use s8 to s64, u8 to u64, x64, f32, f64, str, char[N], sym or demangle",
		text);
}

/* argN, an expression, or OFFSET(VALUE). False if it is none of these. */
static bool parse_value(char *text, struct argument_spec *out)
{
	int64_t outermost_first[DEEPEST_DEREFERENCE];
	SCOPED(drop_memory) char *inner = NULL;
	uint64_t number = 0;

	while (strchr(text, '(')) {
		char *open;
		int64_t offset = strtoll(
			text, &open, strcasestr(text, "0x") == text + strspn(text, "+-") ? 16 : 10);

		if (open == text || *open != '(' || out->depth == DEEPEST_DEREFERENCE)
			return false;
		outermost_first[out->depth++] = offset;
		text = open + 1;
	}
	inner = xstrndup(text, strcspn(text, ")"));
	text += strlen(inner);
	if (strspn(text, ")") != out->depth || text[out->depth])
		return false;
	for (uint32_t i = 0; i < out->depth; i++)
		out->offsets[i] = outermost_first[out->depth - 1 - i];
	if (!text_starts_with(inner, "arg") || !isdigit((unsigned char)inner[3]))
		return expression_parse(inner, &out->expression);
	if (!inner[3 + strspn(inner + 3, "0123456789")])
		number = strtoull(inner + 3, NULL, 10);
	out->number = number;
	return number && number <= 64;
}

static struct error *parse_argument(struct event_spec *spec, char *text)
{
	char *value = strchr(text, '=');

	if (!value || value == text)
		return error_new(
			ERROR_USAGE,
			"the argument '%s' has no name; write KEY=VALUE, such as size=arg1", text);
	*value++ = 0;
	text = text_trim(text);
	vec_for(earlier, &spec->arguments)
		if (!strcmp(earlier->key, text))
			return error_new(ERROR_USAGE, "two arguments are named '%s'; rename one",
					 text);

	struct argument_spec *argument = vec_add(&spec->arguments);
	char *type = strchr(value, ':');

	argument->key = xstrdup(text);
	if (type) {
		*type++ = 0;
		TRY(value_type_parse(text_trim(type), &argument->type));
	}
	if (!strcmp(argument->key, WEIGHT_KEY) && argument->type.form > FORM_HEX)
		return error_new(ERROR_USAGE, "a weight is an integer; give it a type such as u64");
	if (!parse_value(text_trim(value), argument) ||
	    (argument->expression.root && spec_kind(spec) == EVENT_MARKER))
		return error_new(
			ERROR_USAGE,
			"'%s' is not a value; write %sarg1, arg2 and so on, or +OFFSET(VALUE) for what one points to",
			value,
			spec_is_function(spec) ? "retval, PARAMETER, PARAMETER->MEMBER, " : "");
	return NULL;
}

static struct error *parse_length(struct event_spec *spec, const char *text)
{
	if (!parse_uint(text, &spec->length) || !spec->length)
		return error_new(ERROR_USAGE, "'%s' is not a length; give 1, 2, 4 or 8 bytes",
				 text);
	return NULL;
}

static struct error *parse_term(struct event_spec *spec, char *text)
{
	char *value = text;
	const char *key = strsep(&value, "=");

	if (value && !strcmp(key, "freq"))
		return sampling_parse_frequency(&spec->sampling, value);
	if (value && !strcmp(key, "period"))
		return sampling_parse_period(&spec->sampling, value);
	if (value && !strcmp(key, "call-graph"))
		return sampling_parse_call_graph(&spec->sampling, value);
	if (value && !strcmp(key, "stack-size"))
		return parse_stack_size(&spec->sampling, value);
	if (value && !strcmp(key, "len"))
		return parse_length(spec, value);
	if (!value && !strcmp(key, "return-probe")) {
		spec->has_return_probes = true;
		return NULL;
	}
	if (!value && !strcmp(key, "no-tail-calls")) {
		spec->stops_at_tail_calls = true;
		return NULL;
	}

	char **word = !strcmp(key, "name")   ? &spec->alias
		      : !strcmp(key, "unit") ? &spec->unit
					     : NULL;

	struct counter generic;

	if (!word && spec_kind(spec) == EVENT_COUNTER && !counter_find(spec->name, &generic)) {
		vec_push(&spec->pmu_terms, xasprintf("%s%s%s", key, value ? "=" : "", value ?: ""));
		return NULL;
	}
	if (!value || !*value || !word)
		return error_new(
			ERROR_USAGE,
			"unknown or empty term '%s'; use freq=, period=, call-graph=, stack-size=, name=, unit=, len=, return-probe or no-tail-calls",
			key);
	free(*word);
	*word = xstrdup(value);
	return NULL;
}

/* The first `closer` in `text` that is outside any parentheses, or the end of the text. */
static const char *find_outside(const char *text, char closer)
{
	for (int depth = 0; *text && (depth || *text != closer); text++)
		depth += (*text == '(') - (*text == ')');
	return text;
}

/* Parses each item of the list that starts at `*text`, and moves `*text` past the `closer`. */
static struct error *parse_list(struct event_spec *spec, const char **text, char closer,
				struct error *(*parse_item)(struct event_spec *, char *))
{
	const char *start = *text + 1, *end = find_outside(start, closer);

	if (!*end)
		return error_new(ERROR_USAGE, "the '%c' is never closed; add a '%c'", **text,
				 closer);
	*text = end + 1;

	SCOPED(drop_memory) char *list = xstrndup(start, end - start);

	for (char *rest = list, *item; (item = strsep(&rest, ","));)
		if (*text_trim(item))
			TRY(parse_item(spec, text_trim(item)));
	return NULL;
}

static bool apply_modifiers(struct event_spec *spec, const char *text, size_t length)
{
	if (!length || strspn(text, "ukpP") < length)
		return false;

	bool user = memchr(text, 'u', length), kernel = memchr(text, 'k', length);

	spec->user_only = user && !kernel;
	spec->kernel_only = kernel && !user;
	for (size_t i = 0; i < length; i++)
		spec->precision += text[i] == 'p' && spec->precision < 3;
	return true;
}

enum event_kind spec_kind(const struct event_spec *spec)
{
	/* perf spells the marker %provider:name as sdt_provider:name. */
	if (*spec->name == '%' || (text_starts_with(spec->name, "sdt_") && strchr(spec->name, ':')))
		return EVENT_MARKER;
	if (text_starts_with(spec->name, "func:"))
		return EVENT_FUNCTION;
	if (text_starts_with(spec->name, "mem:"))
		return EVENT_WATCHPOINT;
	/* libpfm4 spells a CPU's own events as INST_RETIRED:ANY_P or skl::INST_RETIRED. */
	size_t upper = strspn(spec->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");

	if ((upper && spec->name[upper] == ':') || strstr(spec->name, "::"))
		return EVENT_COUNTER;
	return strchr(spec->name, ':') ? EVENT_TRACEPOINT : EVENT_COUNTER;
}

bool spec_times_calls(const event_specs *all, const struct event_spec *spec)
{
	vec_for(other, all)
		if (other->use == USE_CLOSE && other->span == spec->span)
			return false;
	return spec->use == USE_OPEN && spec_is_function(spec) && !spec_is_line(spec);
}

bool spec_is_line(const struct event_spec *spec)
{
	const char *colon = strrchr(spec->name, ':');

	return spec_is_function(spec) && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
	       memchr(spec->name, '.', colon - spec->name);
}

bool spec_has_return_value(const struct event_spec *spec)
{
	vec_for(argument, &spec->arguments)
		if (expression_is_of_return(&argument->expression))
			return spec_is_function(spec);
	return false;
}

struct split_spec spec_split_at_return(const struct event_spec *spec)
{
	struct split_spec parts = { *spec,
				    { .name = spec->name,
				      .use = USE_CLOSE,
				      .span = spec->span,
				      .analysis = spec->analysis,
				      .has_own_program = spec->has_own_program } };

	memset(&parts.entry.arguments, 0, sizeof(parts.entry.arguments));
	vec_for(argument, &spec->arguments) {
		struct event_spec *part =
			expression_is_of_return(&argument->expression) ? &parts.exit : &parts.entry;

		vec_push(&part->arguments, *argument);
	}
	return parts;
}

void split_spec_release(struct split_spec *parts)
{
	vec_release(&parts->entry.arguments);
	vec_release(&parts->exit.arguments);
}

/*
 * Returns how many bytes at `s` belong to a function's name although they contain the event
 * grammar's punctuation, as in f(int, char), pair<a, b>::swap or net/http.(*conn).serve. Argument
 * lists and terms are recognised by their equals sign.
 */
static size_t function_name_part(const char *s)
{
	size_t word = strspn(s + 1, "abcdefghijklmnopqrstuvwxyz-");
	const char *end =
		*s == '(' ? find_outside(s + 1, ')') : strchrnul(s, *s == '<' ? '>' : ']');
	size_t length = end - s;

	if (*s == '/')
		return s[1] && s[1] != '/' && s[1 + word] != '=' &&
		       !text_starts_with(s, "/no-tail-") && !text_starts_with(s, "/return-probe");
	if (!strchr("(<[", *s) || !*end || memchr(s, '=', length) || memchr(s, '"', length))
		return 0;
	return text_starts_with(s, "(arg") && isdigit((unsigned char)s[4]) ? 0 : length + 1;
}

static struct error *parse_name(struct event_spec *spec, const char **text)
{
	SCOPED(buffer_release) struct buffer name = { 0 };
	const char *s = *text;
	bool quoted = false;

	for (size_t length; *s; s += length ?: 1) {
		length = !quoted && text_starts_with(*text, "func:") ? function_name_part(s) : 0;
		if (!length && !quoted && strchr("(/@,", *s))
			break;
		if (*s == '"')
			quoted = !quoted;
		else
			buffer_add(&name, s, length ?: 1);
	}
	spec->name = xstrdup(text_trim(buffer_text(&name)));
	*text = s;
	if (quoted || !*spec->name)
		return error_new(ERROR_USAGE, quoted ? "a quote is never closed"
						     : "a name is missing; see 'prof list'");

	/* The only colon in %provider:k or func:up does not start a modifier. */
	char *colon = strrchr(spec->name, ':');
	bool has_prefix = *spec->name == '%' || text_starts_with(spec->name, "func:") ||
			  text_starts_with(spec->name, "mem:");

	if (colon && s[-1] != '"' && colon > spec->name && colon[-1] != ':' &&
	    (!has_prefix || colon != strchr(spec->name, ':')) &&
	    apply_modifiers(spec, colon + 1, strlen(colon + 1)))
		*colon = 0;
	return NULL;
}

static struct error *parse_event(struct event_spec *spec, const char **text)
{
	TRY(parse_name(spec, text));
	if (**text == '(')
		TRY(parse_list(spec, text, ')', parse_argument));
	if (**text == '/')
		TRY(parse_list(spec, text, '/', parse_term));

	size_t length = strcspn(*text, "@,"), colon = **text == ':';

	if (length && !apply_modifiers(spec, *text + colon, length - colon))
		return error_new(ERROR_USAGE, "unexpected '%.*s'; the modifiers are :u and :k",
				 (int)length, *text);
	*text += length;
	if (**text != '@')
		return NULL;
	spec->file = xstrdup(*text + 1);
	*text += strlen(*text);
	return *spec->file ? NULL : error_new(ERROR_USAGE, "a file must follow '@'");
}

static struct error *parse_one(event_specs *specs, const char **text)
{
	struct event_spec *spec = vec_add(specs);
	const char *start = *text += strspn(*text, " ");

	TRY(parse_event(spec, text));
	spec->text = xstrndup(start, *text - start);
	return NULL;
}

static struct error *parse_group(event_specs *specs, const char **text)
{
	const char *end = *text + 1;
	size_t first = specs->count;

	for (int depth = 0; *end && (depth || *end != '}'); end++)
		depth += (*end == '{') - (*end == '}');
	if (!*end)
		return error_new(ERROR_USAGE, "the '{' is never closed; add a '}'");

	SCOPED(drop_memory) char *members = xstrndup(*text + 1, end - *text - 1);
	const char *rest = members;
	size_t length = strcspn(++end, ",");

	do
		TRY(parse_one(specs, &rest));
	while (*rest++ == ',');
	for (size_t i = first; i < specs->count; i++) {
		specs->items[i].group = first + 1;
		if (length &&
		    (*end != ':' || !apply_modifiers(&specs->items[i], end + 1, length - 1)))
			return error_new(ERROR_USAGE,
					 "unexpected '%.*s'; the modifiers are :u and :k",
					 (int)length, end);
	}
	*text = end + length;
	return NULL;
}

struct error *event_specs_parse(event_specs *specs, const char *text)
{
	const char *rest = text;

	do {
		rest += strspn(rest, " ");

		struct error *err =
			*rest == '{' ? parse_group(specs, &rest) : parse_one(specs, &rest);

		if (err)
			return error_wrap(err, "bad event '%s'", text);
	} while (*rest++ == ',');
	return NULL;
}

void event_specs_release(event_specs *specs)
{
	vec_for(spec, specs) {
		vec_for(argument, &spec->arguments) {
			free(argument->key);
			expression_release(&argument->expression);
		}
		vec_release(&spec->arguments);
		string_vec_release(&spec->pmu_terms);
		string_vec_release(&spec->returns_of);
		vec_release(&spec->calls);
		free(spec->text);
		free(spec->name);
		free(spec->alias);
		free(spec->unit);
		free(spec->file);
		free(spec->filter);
	}
	vec_release(specs);
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '"';
}

bool filter_mentions(const char *filter, const char *word)
{
	for (const char *s = filter; s && (s = strstr(s, word)); s++)
		if ((s == filter || !is_in_word(s[-1])) && !is_in_word(s[strlen(word)]))
			return true;
	return false;
}
