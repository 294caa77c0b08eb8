#include "lib/event/variable_label.h"

#include "lib/base/buffer.h"
#include "lib/base/text.h"

#include <iconv.h>

/* One process can have 64 of them, but a run may cover many programs. */
enum {
	MAX_VARIABLE_LABELS = 1024
};

static struct error *bad_local(void)
{
	return error_new(
		ERROR_USAGE,
		"write [KEY=]py:FUNCTION:VARIABLE, as in tenant=py:Shop.handle:tenant; only Python's local variables can be labels");
}

/* `key` may be NULL. `text` is FUNCTION:VARIABLE[.NAME]... */
static struct error *parse_local(struct variable_label *label, const char *key, char *text)
{
	enum {
		LONGEST_NAME = 1000 /* even at four bytes a character, BPF hashes all of it */
	};
	char *function = text_trim(strsep(&text, ":"));

	label->function = xstrdup(function);
	label->symbol = xstrdup(text_trim(text));
	for (char *name; (name = strsep(&text, "."));)
		vec_push(&label->path, xstrdup(text_trim(name)));
	label->key = xstrdup(key ?: vec_last(&label->path));
	if (!*label->key || !*function || string_vec_contains(&label->path, "") ||
	    strchr(label->symbol, ':'))
		return bad_local();
	if (label->path.count > MAX_LOCAL_PATH)
		return error_new(
			ERROR_USAGE,
			"at most %d keys or attributes may follow the variable; start from a function that has a nearer one",
			MAX_LOCAL_PATH - 1);
	if (strlen(function) > LONGEST_NAME || strlen(label->symbol) > LONGEST_NAME)
		return error_new(ERROR_USAGE,
				 "a name is longer than %d bytes; choose another variable",
				 LONGEST_NAME);
	return NULL;
}

/* Returns what follows "py:", or NULL. In py:u32 and py::count:u32, py is part of a symbol. */
static char *local_part(char *text)
{
	char *start = strchr(text, '=') ? strchr(text, '=') + 1 : text;

	start += strspn(start, " \t");
	return text_starts_with(start, "py:") && start[3] != ':' && strchr(start + 3, ':') &&
			       !strchr(start, '@')
		       ? start + 3
		       : NULL;
}

static bool is_language(const char *word)
{
	static const char *const words[] = { "py", "python", "rb", "ruby", "php" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(word, words[i]))
			return true;
	return false;
}

static struct error *parse(struct variable_label *label, char *text)
{
	char *local = local_part(text);

	if (local)
		return parse_local(label, strchr(text, '=') ? text_trim(strsep(&text, "=")) : NULL,
				   local);

	char *rest = text, *head = strsep(&rest, "@");
	char *type = strrchr(head, ':'), *equals = strchr(head, '=');

	if (!type || (type > head && type[-1] == ':') || (equals && equals > type))
		return error_new(
			ERROR_USAGE,
			"it has no type; write [KEY=]SYMBOL:TYPE, as in tenant_id:u32 or name:str");
	*type++ = 0;
	if (equals)
		*equals++ = 0;
	label->key = xstrdup(text_trim(head));
	label->symbol = xstrdup(text_trim(equals ?: head));
	if (!*label->key || !*label->symbol || (rest && !*text_trim(rest)))
		return error_new(
			ERROR_USAGE,
			"the key, symbol or file is empty; write [KEY=]SYMBOL:TYPE[@FILE]");
	if (rest)
		label->file = realpath(text_trim(rest), NULL) ?: xstrdup(text_trim(rest));

	struct error *err = value_type_parse(text_trim(type), &label->type);

	SCOPED(drop_memory) char *language = xstrndup(label->symbol, strcspn(label->symbol, ":"));

	if (!err || !is_language(language))
		return err;
	error_free(err);
	return bad_local();
}

struct error *variable_labels_add(variable_labels *labels, const char *text)
{
	if (labels->count == MAX_VARIABLE_LABELS)
		return error_new(ERROR_USAGE, "at most %d variables can be labels; leave some out",
				 MAX_VARIABLE_LABELS);

	SCOPED(drop_memory) char *copy = xstrdup(text);
	struct variable_label *label = vec_add(labels);
	struct error *err = parse(label, copy);
	size_t locals = 0;

	vec_for(other, labels)
		locals += other->function != NULL;
	if (!err && locals > MAX_LOCAL_LABELS)
		err = error_new(ERROR_USAGE,
				"at most %d Python variables can be labels; leave some out",
				MAX_LOCAL_LABELS);
	for (const struct variable_label *earlier = labels->items; !err && earlier < label;
	     earlier++)
		if (!strcmp(earlier->key, label->key))
			err = error_new(
				ERROR_USAGE,
				"the key '%s' is already in use; give another, as in KEY=%s",
				label->key, label->symbol);
	return err ? error_wrap(err, "bad variable label '%s'", text) : NULL;
}

/* Windows tools save "Unicode" text as UTF-16, behind a byte-order mark. */
static bool to_utf8(struct buffer *out, struct bytes contents)
{
	const uint8_t *s = contents.data;

	if (contents.size < 2 || (s[0] | s[1] << 8) != (s[0] == 0xff ? 0xfeff : 0xfffe)) {
		buffer_add(out, contents.data, contents.size);
		return true;
	}

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = 2 * contents.size, left = room;
	char *from = (char *)s, *to = (char *)buffer_reserve(out, room);

	if (converter == (iconv_t)-1)
		return false;

	bool converted = iconv(converter, &from, &contents.size, &to, &left) != (size_t)-1;

	iconv_close(converter);
	out->size = room - left;
	return converted;
}

/* Pasted text brings no-break spaces, and joined files bring byte-order marks. */
static void blank_out(char *text, const char *invisible)
{
	while ((text = strstr(text, invisible)))
		memset(text, ' ', strlen(invisible));
}

static void cut_comment(char *line)
{
	char *s = strchr(line, '#');

	/* A '#' inside the @FILE part belongs to the file's name, unless a blank precedes it. */
	while (s && memchr(line, '@', s - line) && s[-1] != ' ' && s[-1] != '\t')
		s = strchr(s + 1, '#');
	if (s)
		*s = 0;
}

struct error *variable_labels_add_list(variable_labels *labels, struct bytes contents)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	size_t number = 0;

	if (!to_utf8(&text, contents) || strlen(buffer_text(&text)) != text.size)
		return error_new(ERROR_USAGE, "it is not text; save it as UTF-8");
	blank_out(buffer_text(&text), "\xef\xbb\xbf");
	blank_out(buffer_text(&text), "\xc2\xa0");
	for (char *line = buffer_text(&text), *next; *line; line = next) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (text_starts_with(end, "\r\n") ? 2 : *end != 0);
		*end = 0;
		number++;
		cut_comment(line);

		struct error *err =
			*text_trim(line) ? variable_labels_add(labels, text_trim(line)) : NULL;

		if (err)
			return error_wrap(err, "line %zu", number);
	}
	return NULL;
}

void variable_labels_release(variable_labels *labels)
{
	vec_for(label, labels) {
		free(label->key);
		free(label->symbol);
		free(label->file);
		free(label->function);
		string_vec_release(&label->path);
	}
	vec_release(labels);
}

bool variable_label_wants_file(const struct variable_label *label, const char *path)
{
	const char *base = path_base(path), *file = label->file;

	return !file || !strcmp(file, path) ||
	       (text_starts_with(base, file) && strchr(".-", base[strlen(file)]));
}
