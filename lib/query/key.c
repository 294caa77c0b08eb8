#include "lib/query/key.h"

#include "lib/base/text.h"

static const char label_prefix[] = "label:";

/* The usual spelling of a kind comes first. */
static const struct {
	const char *name;
	enum key_kind kind;
} spellings[] = {
	{ "comm", KEY_COMM },	      { "command", KEY_COMM },
	{ "pid", KEY_PID },	      { "process", KEY_PID },
	{ "tgid", KEY_PID },	      { "tid", KEY_TID },
	{ "thread", KEY_TID },	      { "cpu", KEY_CPU },
	{ "dso", KEY_DSO },	      { "module", KEY_DSO },
	{ "sym", KEY_SYM },	      { "symbol", KEY_SYM },
	{ "function", KEY_SYM },      { "srcline", KEY_SRCLINE },
	{ "srcfile", KEY_SRCFILE },   { "stack", KEY_STACK },
	{ "cgroup", KEY_CGROUP },     { "host", KEY_HOST },
	{ "file", KEY_FILE },	      { "labels_state", KEY_LABELS_STATE },
	{ "duration", KEY_DURATION }, { "time", KEY_TIME },
};

static const char *usual_name(enum key_kind kind)
{
	size_t i = 0;

	while (spellings[i].kind != kind)
		i++;
	return spellings[i].name;
}

struct error *key_parse(const char *text, struct key *out)
{
	struct suggestion near = { .word = text };

	if (text_starts_with(text, label_prefix) && text[strlen(label_prefix)]) {
		*out = (struct key){ KEY_LABEL, xstrdup(text) };
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcmp(text, spellings[i].name)) {
			*out = (struct key){ spellings[i].kind,
					     xstrdup(usual_name(spellings[i].kind)) };
			return NULL;
		}
		suggestion_offer(&near, spellings[i].name);
	}

	struct error *err = error_new(ERROR_USAGE, "unknown key '%s'", text);

	if (near.best)
		return error_advise(err, "did you mean '%s'? A key is " KEY_NAMES, near.best);
	return error_advise(err, "use " KEY_NAMES);
}

void key_release(struct key *key)
{
	free(MOVE(key->name));
}

struct error *key_list_parse(key_list *keys, const char *text)
{
	SCOPED(drop_memory) char *list = xstrdup(text);

	for (char *rest = list, *word; (word = strsep(&rest, ","));) {
		SCOPED(key_release) struct key key = { 0 };
		bool is_new = true;

		TRY(key_parse(text_trim(word), &key));
		if (key.kind == KEY_STACK)
			return error_new(
				ERROR_USAGE,
				"'stack' is for --where only; to see stacks, use --callers or --callees");
		if (key.kind == KEY_LABELS_STATE)
			return error_new(
				ERROR_USAGE,
				"'labels_state' is for --where only; -s label:NAME gives unread labels a row of their own");
		vec_for(earlier, keys)
			is_new &= strcmp(earlier->name, key.name) != 0;
		if (is_new)
			vec_push(keys, (struct key){ key.kind, MOVE(key.name) });
	}
	return NULL;
}

void key_list_release(key_list *keys)
{
	vec_for(key, keys)
		key_release(key);
	vec_release(keys);
}

bool key_list_has(const key_list *keys, enum key_kind kind)
{
	vec_for(key, keys)
		if (key->kind == kind)
			return true;
	return false;
}

bool key_list_has_source_key(const key_list *keys)
{
	return key_list_has(keys, KEY_SRCLINE) || key_list_has(keys, KEY_SRCFILE);
}

bool key_list_has_thread_key(const key_list *keys)
{
	vec_for(key, keys)
		if (!key_is_of_frame(key) && key->kind != KEY_CPU && key->kind != KEY_LABEL &&
		    key->kind != KEY_DURATION)
			return true;
	return false;
}

bool key_list_has_frame_key(const key_list *keys)
{
	vec_for(key, keys)
		if (key_is_of_frame(key))
			return true;
	return false;
}

const char *key_label(const struct key *key)
{
	return key->name + strlen(label_prefix);
}
