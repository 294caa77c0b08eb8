#include "lib/query/rewrite.h"

#include "lib/query/fold.h"

struct error *pattern_compile(const char *text, int flags, regex_t **out)
{
	SCOPED(drop_memory) regex_t *pattern = xcalloc(1, sizeof(*pattern));
	int problem = regcomp(pattern, text, flags | REG_EXTENDED);
	char reason[128];

	if (!problem) {
		*out = MOVE(pattern);
		return NULL;
	}
	regerror(problem, pattern, reason, sizeof(reason));
	return error_new(
		ERROR_USAGE,
		"bad regular expression '%s': %s; to match a special character literally, put a backslash before it",
		text, reason);
}

void pattern_free(regex_t *pattern)
{
	if (pattern)
		regfree(pattern);
	free(pattern);
}

static struct error *parse_key(const char *text, struct key *out)
{
	TRY(key_parse(text, out));
	if (out->kind != KEY_LABEL && out->kind != KEY_COMM && out->kind != KEY_SYM &&
	    out->kind != KEY_DSO && out->kind != KEY_SRCLINE && out->kind != KEY_HOST &&
	    out->kind != KEY_FILE)
		return error_new(
			ERROR_USAGE,
			"'%s' cannot be rewritten; use comm, host, file, dso, sym, srcline or label:NAME",
			text);
	return NULL;
}

/* Takes text up to an unescaped `delimiter`. False if there is none. */
static bool take_part(const char **text, char delimiter, struct buffer *out)
{
	const char *s = *text;

	for (; *s && *s != delimiter; s++) {
		if (*s == '\\' && s[1] && *++s != delimiter)
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *s);
	}
	*text = s + !!*s;
	return *s;
}

static struct error *check_groups(const struct rewrite *rule)
{
	for (const char *s = rule->replacement; *s; s++)
		if (*s == '\\' && s[1] && *++s >= '1' && *s <= '9' &&
		    (size_t)(*s - '0') > rule->pattern->re_nsub)
			return error_new(
				ERROR_USAGE,
				"the replacement '%s' uses a group that the expression lacks; groups are written (...)",
				rule->replacement);
	return NULL;
}

struct error *rewrite_list_add(rewrite_list *rules, const char *text)
{
	SCOPED(buffer_release) struct buffer pattern = { 0 }, replacement = { 0 };
	const char *equals = strchr(text, '=');
	const char *rest = equals && equals[1] == 's' && equals[2] ? equals + 3 : NULL;

	if (!rest || !take_part(&rest, equals[2], &pattern) ||
	    !take_part(&rest, equals[2], &replacement) || rest[strspn(rest, "gi")])
		return error_new(
			ERROR_USAGE,
			"bad rewrite '%s'; write KEY=s/REGEX/TEXT/, with g after it to replace every match",
			text);

	SCOPED(drop_memory) char *key = xstrndup(text, equals - text);
	struct rewrite *rule = vec_add(rules);

	rule->replacement = xstrdup(buffer_text(&replacement));
	rule->everywhere = strchr(rest, 'g');
	TRY(parse_key(key, &rule->key));
	TRY(pattern_compile(buffer_text(&pattern), strchr(rest, 'i') ? REG_ICASE : 0,
			    &rule->pattern));
	return check_groups(rule);
}

struct error *rewrite_list_add_fold(rewrite_list *rules, const char *key)
{
	struct rewrite *rule = vec_add(rules);

	rule->folds_literals = true;
	return parse_key(key, &rule->key);
}

void rewrite_list_release(rewrite_list *rules)
{
	vec_for(rule, rules) {
		key_release(&rule->key);
		pattern_free(rule->pattern);
		free(rule->replacement);
	}
	vec_release(rules);
}

static void add_replacement(struct buffer *out, const char *replacement, const char *text,
			    const regmatch_t groups[10])
{
	for (const char *s = replacement; *s; s++) {
		int group = *s == '&' ? 0 : -1;

		if (*s == '\\' && s[1] && *++s >= '0' && *s <= '9')
			group = *s - '0';
		if (group < 0)
			buffer_add_byte(out, *s);
		else if (groups[group].rm_so >= 0)
			buffer_add(out, text + groups[group].rm_so,
				   groups[group].rm_eo - groups[group].rm_so);
	}
}

static void substitute(struct buffer *out, const struct rewrite *rule, const char *text,
		       size_t size)
{
	regmatch_t groups[10];
	size_t copied = 0;

	for (size_t from = 0; from <= size;) {
		groups[0] = (regmatch_t){ (regoff_t)from, (regoff_t)size };
		if (regexec(rule->pattern, text, ARRAY_SIZE(groups), groups, REG_STARTEND))
			break;

		size_t start = groups[0].rm_so, end = groups[0].rm_eo;

		/* As in sed, an empty match right after a match does not count. */
		if (end > start || start > copied || !from) {
			buffer_add(out, text + copied, start - copied);
			add_replacement(out, rule->replacement, text, groups);
			copied = end;
		}
		if (!rule->everywhere)
			break;
		from = end + (end == start);
	}
	buffer_add(out, text + copied, size - copied);
}

bool rewrite_list_apply(const rewrite_list *rules, enum key_kind kind, const char *label,
			struct buffer *text)
{
	bool applied = false;

	vec_for(rule, rules) {
		if (rule->key.kind != kind ||
		    (kind == KEY_LABEL && strcmp(key_label(&rule->key), label) != 0))
			continue;

		struct buffer result = { 0 };

		if (rule->folds_literals)
			fold_literals(&result, buffer_bytes(text));
		else
			substitute(&result, rule, buffer_text(text), text->size);
		buffer_release(text);
		*text = result;
		applied = true;
	}
	return applied;
}
