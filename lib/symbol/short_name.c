#include "lib/symbol/short_name.h"

#include <ctype.h>
#include <zlib.h>

enum {
	DEEPEST_SHOWN = 2,
	MOST_SCOPES = 8,
	MOST_COMPARED = 32,
	LONGEST_WORD = 16,
};

static const char *locale_mark(void)
{
	return text_is_utf8() ? "…" : "..";
}

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The length of an operator's name or of "->", whose brackets are not those of a list; else 0. */
static size_t operator_length(const char *name, const char *at)
{
	if (!text_starts_with(at, "operator") || (at != name && is_word(at[-1])) || is_word(at[8]))
		return text_starts_with(at, "->") ? 2 : 0;

	size_t length = 8 + (text_starts_with(at + 8, "()") ? 2 : MIN(strspn(at + 8, "<>=-"), 3));

	/* The space belongs to the name in "operator new" and in "operator< <T>". */
	return length + (at[length] == ' ' && (length == 8 || at[length + 1] == '<'));
}

/* Just after the bracket that closes the one at `at`, or NULL. */
static const char *skip_group(const char *name, const char *at)
{
	for (int depth = 0; *at;) {
		size_t length = operator_length(name, at);

		depth += length ? 0 : (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
		at += length ?: 1;
		if (!depth)
			return at;
	}
	return NULL;
}

/* The next `text` outside brackets, or NULL. */
static const char *find_outside(const char *name, const char *at, const char *text)
{
	while (at && *at && !text_starts_with(at, text)) {
		size_t length = operator_length(name, at);

		at = length ? at + length : strchr("<({[", *at) ? skip_group(name, at) : at + 1;
	}
	return at && *at ? at : NULL;
}

static void replace(struct buffer *text, const char *from, const char *to)
{
	SCOPED(drop_memory) char *old = xstrdup(buffer_text(text));
	const char *rest = old;

	text->size = 0;
	for (const char *at; (at = strstr(rest, from)); rest = at + strlen(from)) {
		buffer_add(text, rest, at - rest);
		buffer_add_text(text, to);
	}
	buffer_add_text(text, rest);
}

static void simplify(struct buffer *text)
{
	static const char *const rules[][2] = {
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
		{ "> >", ">>" },
		{ "> >", ">>" },
		{ "std::basic_string<char, std::char_traits<char>, std::allocator<char>>",
		  "std::string" },
		{ "std::basic_string_view<char, std::char_traits<char>>", "std::string_view" },
		{ "(anonymous namespace)", "{anon}" },
		{ "[abi:cxx11]", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		replace(text, rules[i][0], rules[i][1]);
}

/* A template function's name starts with its return type, up to a space before its parameters. */
static const char *without_return_type(const char *name)
{
	const char *parameters = find_outside(name, name, "("), *start = name;

	for (const char *space; parameters && parameters > name && parameters[-1] == '>' &&
				(space = find_outside(name, start, " ")) && space < parameters;)
		start = space + 1;
	return start;
}

/* Rust's <T as Trait> is a scope, so it keeps the last part of each of its two paths. */
static bool is_qualified_type(const char *name, const char *at)
{
	return *at == '<' &&
	       (at == name || (at - name >= 2 && at[-1] == ':' && text_starts_with(at, "<impl ")));
}

/* Replaces what is in more than `kept` brackets. Returns false if they do not balance. */
static bool drop_nested(struct buffer *out, const char *name, int kept, const char *mark)
{
	const char *type_end = NULL;
	size_t path_start = 0;
	int depth = 0;

	out->size = 0;
	for (const char *at = name; *at;) {
		size_t length = operator_length(name, at);
		bool in_type = type_end && at < type_end;

		if (!length && !depth && !in_type && is_qualified_type(name, at)) {
			type_end = skip_group(name, at);
			if (!type_end)
				return false;
		} else if (!length && strchr("<(", *at) && depth >= kept &&
			   !text_starts_with(at, "(*")) {
			const char *end = skip_group(name, at);

			if (!end)
				return false;
			buffer_printf(out, "%c%s%c", *at, end - at > 2 ? mark : "", end[-1]);
			at = end;
			continue;
		} else if (in_type && !kept && text_starts_with(at, "::")) {
			out->size = path_start;
			at += 2;
			continue;
		} else if (!length && at + 1 != type_end) {
			depth = MAX(depth + (strchr("<(", *at) != NULL) -
					    (strchr(">)", *at) != NULL),
				    0);
		}
		buffer_add(out, at, length ?: 1);
		path_start = is_word(*at) ? path_start : out->size;
		at += length ?: 1;
	}
	return true;
}

/* A closure or an operator says little without the scope that it is in. */
static bool needs_scope(const char *part)
{
	return *part == '{' || *part == '$' || text_starts_with(part, "operator") ||
	       text_starts_with(part, "func1") || text_starts_with(part, "<lambda");
}

/* What follows a dot in a C name, as in parse.cold or parse.isra.0, is not its own name. */
static bool is_clone_suffix(const char *part)
{
	static const char *const words[] = { "cold", "isra.", "part.", "constprop.", "lto_priv." };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (text_starts_with(part, words[i]))
			return true;
	return isdigit((unsigned char)*part);
}

static void add_form(string_vec *out, size_t first, const char *name, const char *mark,
		     const char *text)
{
	SCOPED(drop_memory) char *form = xasprintf("%s%s", mark, text);

	if (text_width(form) < text_width(out->count > first ? vec_last(out) : name))
		vec_push(out, MOVE(form));
}

void short_name_forms(string_vec *out, const char *name, const char *mark)
{
	SCOPED(buffer_release) struct buffer simple = { 0 }, brief = { 0 }, bare = { 0 };
	SCOPED(drop_vec) VEC(const char *) parts = { 0 };
	size_t first = out->count;

	buffer_add_text(&simple, name);
	simplify(&simple);
	add_form(out, first, name, "", buffer_text(&simple));

	const char *own = without_return_type(buffer_text(&simple));

	for (int kept = DEEPEST_SHOWN; kept >= 0 && drop_nested(&brief, own, kept, mark); kept--)
		add_form(out, first, name, "", buffer_text(&brief));
	if (drop_nested(&brief, own, 0, mark)) {
		SCOPED(drop_memory) char *parameters = xasprintf("(%s)", mark);

		/* The mark before each later form stands for these too. */
		replace(&brief, parameters, "");
		replace(&brief, "()()", "()");
		replace(&brief, " const", "");
		own = buffer_text(&brief);
	}

	const char *separator = find_outside(own, own, "::") ? "::"
				: strstr(own, "+0x")	     ? "+"
							     : ".";

	for (const char *at = own; (at = find_outside(own, at, separator)); at += strlen(separator))
		vec_push(&parts, at + (*separator == '+' ? 0 : strlen(separator)));
	while (parts.count && (needs_scope(vec_last(&parts)) ||
			       (*separator == '.' && is_clone_suffix(vec_last(&parts)))))
		parts.count--;
	for (size_t i = parts.count - MIN(parts.count, (size_t)MOST_SCOPES); i < parts.count; i++)
		add_form(out, first, name, mark, parts.items[i]);
	if (!parts.count) {
		SCOPED(drop_memory) char *whole_scope = xasprintf("%s%s", own, mark);

		add_form(out, first, name, "", whole_scope);
		return;
	}

	SCOPED(drop_memory) char *arguments = xasprintf("<%s>", mark);

	buffer_add_text(&bare, vec_last(&parts));
	replace(&bare, arguments, "");
	add_form(out, first, name, mark, buffer_text(&bare));
}

void short_name(struct buffer *out, const char *name, size_t width)
{
	SCOPED(string_vec_release) string_vec forms = { 0 };

	if (text_width(name) > width)
		short_name_forms(&forms, name, locale_mark());
	for (size_t i = 0; i < forms.count && text_width(name) > width; i++)
		name = forms.items[i];
	text_fit(out, name, width);
}

void short_path(struct buffer *out, const char *path, size_t width)
{
	size_t mark_width = text_width(locale_mark());

	if (text_width(path) > width && width > mark_width) {
		buffer_add_text(out, locale_mark());
		width -= mark_width;
		path += strlen(path) - MIN(strlen(path), 4 * width);
		while (text_width(path) > width || (*path & 0xc0) == 0x80)
			path++;
	}
	text_fit(out, path, width);
}

static char *stem_of(const char *name)
{
	SCOPED(string_vec_release) string_vec forms = { 0 };

	short_name_forms(&forms, name, locale_mark());

	const char *last = forms.count ? vec_last(&forms) : name;

	last += text_starts_with(last, locale_mark()) ? strlen(locale_mark()) : 0;
	return xstrndup(last, MIN(strcspn(last, "<("), (size_t)LONGEST_WORD));
}

void name_set_add(struct name_set *set, const char *name)
{
	if (interner_find(&set->names, bytes_of(name)))
		return;

	SCOPED(drop_memory) char *stem = stem_of(name);
	id_vec *names = vec_at(&set->by_stem, interner_add(&set->stems, bytes_of(stem)));

	vec_push(names, interner_add(&set->names, bytes_of(name)));
}

/* The first word of the name that none of the others has. */
static struct bytes own_word(const struct name_set *set, const char *name, const id_vec *others)
{
	for (const char *at = name; *at; at += *at != 0) {
		struct bytes word = { at, 0 };
		bool is_own = is_word(*at);

		for (; is_word(*at); at++)
			word.size++;
		word.size = MIN(word.size, (size_t)LONGEST_WORD);
		vec_for(id, others) {
			struct bytes other = interner_get(&set->names, *id);

			is_own = is_own && !memmem(other.data, other.size, word.data, word.size);
		}
		if (is_own)
			return word;
	}
	return bytes_of("");
}

void name_set_shorten(const struct name_set *set, struct buffer *out, const char *name,
		      size_t width)
{
	if (text_width(name) <= width) {
		buffer_add_text(out, name);
		return;
	}

	SCOPED(buffer_release) struct buffer own = { 0 }, other = { 0 }, tag = { 0 };
	SCOPED(drop_memory) char *stem = stem_of(name);
	SCOPED(drop_vec) id_vec alike = { 0 };
	uint32_t number = interner_find(&set->stems, bytes_of(stem));
	const id_vec *kin = number < set->by_stem.count ? &set->by_stem.items[number] : &alike;

	short_name(&own, name, width);
	for (size_t i = 0; kin != &alike && kin->count <= MOST_COMPARED && i < kin->count;
	     i++, other.size = 0) {
		const char *full = interner_get(&set->names, kin->items[i]).data;

		short_name(&other, full, width);
		if (strcmp(full, name) != 0 &&
		    bytes_equal(buffer_bytes(&own), buffer_bytes(&other)))
			vec_push(&alike, kin->items[i]);
	}

	struct bytes word = alike.count ? own_word(set, name, &alike) : bytes_of("");

	if (word.size && 2 * word.size < width)
		buffer_printf(&tag, " ~%.*s", (int)word.size, (const char *)word.data);
	else if ((alike.count || kin->count > MOST_COMPARED) && width >= LONGEST_WORD)
		buffer_printf(&tag, " ~%04lx",
			      crc32_z(0, (const uint8_t *)name, strlen(name)) & 0xffff);
	short_name(out, name, width - tag.size);
	buffer_add_text(out, buffer_text(&tag));
}

void name_set_release(struct name_set *set)
{
	interner_release(&set->names);
	interner_release(&set->stems);
	vec_for(names, &set->by_stem)
		vec_release(names);
	vec_release(&set->by_stem);
}
