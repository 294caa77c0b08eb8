#include "lib/object/name_pattern.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
	KEEPS_GENERICS = 1,
	KEEPS_PARAMETERS = 2,
	ALL_FORMS = 4
};

static const char word_letters[] =
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* `s` is inside a bracket pair. Returns the position after the closing bracket. */
static const char *skip_brackets(const char *s)
{
	for (int depth = 1; *s && depth; s++)
		depth += strchr("<([", *s) ? 1 : strchr(">)]", *s) && s[-1] != '-' ? -1 : 0;
	return s;
}

/* The length of an operator name such as `operator<<` at `s`, or 0. Its signs are not brackets. */
static size_t operator_length(const char *name, const char *s)
{
	const char *signs = s + strlen("operator");

	if (!text_starts_with(s, "operator") || (s > name && s[-1] != ':'))
		return 0;
	for (const char *const *word =
		     (const char *const[]){ "()", "[]", " new[]", " delete[]", NULL };
	     *word; word++)
		if (text_starts_with(signs, *word))
			return signs - s + strlen(*word);
	return signs - s + strspn(signs, "<>=-");
}

/* Copies the token or bracket group at `s`, unless `form` omits it. Returns what follows it. */
static const char *add_piece(struct buffer *out, const char *name, const char *s, int form)
{
	size_t length = operator_length(name, s);
	bool is_turbofish = text_starts_with(s, "::<") && !text_starts_with(s, "::<impl ");
	bool is_receiver = *s == '(' && s > name && s[-1] == '.';

	if (text_starts_with(s, "(anonymous namespace)::"))
		return s + strlen("(anonymous namespace)::");
	if (!length && !is_turbofish && (is_receiver || !strchr("<([", *s)))
		length = 1;
	if (length) {
		buffer_add(out, s, length);
		return s + length;
	}

	const char *end = skip_brackets(s + (is_turbofish ? 3 : 1));

	if (form & (*s == '(' ? KEEPS_PARAMETERS : KEEPS_GENERICS) && !text_starts_with(s, "[abi:"))
		buffer_add(out, s, end - s);
	/* skips the qualifier in f() const. */
	return *s == '(' && *end == ' ' ? end + strcspn(end, ":") : end;
}

static void add_form(struct buffer *out, const char *name, int form)
{
	const char *s = name;

	/* Shorten Rust's <Type as Trait>::method to Type::method. */
	if (*s == '<') {
		const char *end = skip_brackets(s + 1);

		for (s++; s < end - 1 && !text_starts_with(s, " as ");)
			s = add_piece(out, name, s, form);
		s = MAX(s, end);
	}
	while (*s)
		s = add_piece(out, name, s, form);
}

void name_add_plain(struct buffer *out, const char *readable)
{
	add_form(out, readable, 0);
}

/* Normalizes a name by removing spaces, and the colons in Rust's f::<T>. */
static char *pack(struct buffer *text)
{
	size_t kept = 0;

	for (const char *s = buffer_text(text); *s; s++) {
		s += text_starts_with(s, "::<") ? 2 : 0;
		if (*s != ' ')
			text->data[kept++] = *s;
	}
	text->size = kept;
	return buffer_text(text);
}

/* Returns `name` normalized, with the parts that `form` selects; ALL_FORMS keeps everything. */
static const char *packed_form(struct name_pattern *p, const char *name, int form)
{
	p->scratch.size = 0;
	if (form == ALL_FORMS)
		buffer_add_text(&p->scratch, name);
	else
		add_form(&p->scratch, name, form);
	return pack(&p->scratch);
}

void name_pattern_init(struct name_pattern *p, const char *text)
{
	*p = (struct name_pattern){ .text = text };
	p->packed = xstrdup(packed_form(p, text, ALL_FORMS));
	p->plain = xstrdup(packed_form(p, text, 0));
}

void name_pattern_release(struct name_pattern *p)
{
	free(p->packed);
	free(p->plain);
	buffer_release(&p->scratch);
}

bool name_pattern_may_match(const struct name_pattern *p, const char *mangled)
{
	return p->text[strspn(p->text, word_letters)] || strstr(mangled, p->text);
}

bool name_pattern_matches(struct name_pattern *p, const char *readable)
{
	/* A glob ignores parameters unless it has some, or *parse* would match f(parser). */
	if (p->is_glob)
		return !fnmatch(p->packed, packed_form(p, readable, 0), 0) ||
		       (strpbrk(p->packed, "(<") &&
			!fnmatch(p->packed, packed_form(p, readable, ALL_FORMS), 0));
	if (strcmp(p->plain, packed_form(p, readable, 0)) != 0)
		return false;
	for (int form = 0; form <= ALL_FORMS; form++)
		if (!strcmp(p->packed, packed_form(p, readable, form)))
			return true;
	return false;
}

static const char *last_word(const char *name)
{
	const char *s = name + strlen(name);

	while (s > name && s[-1] != ':' && s[-1] != '.')
		s--;
	return s;
}

size_t name_pattern_distance(const struct name_pattern *p, const char *plain)
{
	size_t length = strlen(p->plain), max_distance = MIN((length + 1) / 4, 3);

	if (!strcmp(plain, p->plain))
		return 0;
	if (!strcmp(last_word(plain), last_word(p->plain)) ||
	    (text_starts_with(plain, p->plain) && plain[length] == '.'))
		return 1;
	if (strlen(plain) + max_distance < length || strlen(plain) > length + max_distance)
		return SIZE_MAX;

	size_t distance = text_distance(p->plain, plain);

	return distance <= max_distance ? distance + 1 : SIZE_MAX;
}

size_t symbol_stem(const char *name, enum symbol_variant *variant)
{
	static const struct {
		const char *text;
		enum symbol_variant variant;
	} suffixes[] = {
		{ ".cold", VARIANT_FRAGMENT },	   { ".part.", VARIANT_FRAGMENT },
		{ ".constprop.", VARIANT_CLONE },  { ".isra.", VARIANT_CLONE },
		{ ".specialized", VARIANT_CLONE }, { ".argprom", VARIANT_CLONE },
		{ ".argelim", VARIANT_CLONE },	   { ".lto_priv.", VARIANT_WHOLE },
		{ ".llvm.", VARIANT_WHOLE },	   { ".localalias", VARIANT_WHOLE },
		{ ".__uniq.", VARIANT_WHOLE },
	};
	size_t length = strcspn(name, "@");

	*variant = VARIANT_WHOLE;
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		/* Ignore a dot that follows a dot: Rust's legacy mangling writes :: as two dots. */
		for (size_t i = 0; dot > name && dot[-1] != '.' && i < ARRAY_SIZE(suffixes); i++) {
			if (!text_starts_with(dot, suffixes[i].text))
				continue;
			length = MIN(length, (size_t)(dot - name));
			*variant = MAX(*variant, suffixes[i].variant);
		}
	}
	return length;
}
