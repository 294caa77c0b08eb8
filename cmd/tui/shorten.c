#include "cmd/tui/shorten.h"

#include "cmd/tui/glyph.h"
#include "lib/base/text.h"

enum {
	DEEPEST_SHOWN = 2
};

/*
 * If `at` starts with "operator<<", "->" or the like, returns its length, and otherwise 0. The <
 * and > in these are not template brackets.
 */
static size_t operator_length(const char *at)
{
	if (text_starts_with(at, "operator"))
		return strlen("operator") + MIN(strspn(at + strlen("operator"), "<>=-"), 3);
	return text_starts_with(at, "->") ? 2 : 0;
}

/*
 * Replaces text nested in more than `kept` brackets by an ellipsis. Fails if they are unbalanced.
 */
static bool drop_nested(struct buffer *out, const char *name, int kept)
{
	int depth = 0;

	out->size = 0;
	for (const char *at = name; *at && depth >= 0;) {
		size_t length = operator_length(at);
		bool opens = !length && strchr("<(", *at), closes = !length && strchr(">)", *at);

		depth -= closes;
		if (depth <= kept)
			buffer_add(out, at, length ?: 1);
		if (opens && depth++ == kept && at[1] != ')')
			buffer_add_text(out, glyph("…", ".."));
		at += length ?: 1;
	}
	return !depth;
}

void shorten_name(struct buffer *out, const char *name, size_t width)
{
	SCOPED(buffer_release) struct buffer brief = { 0 };
	const char *best = name, *mark = glyph("…", "..");

	for (int kept = DEEPEST_SHOWN; kept >= 0 && text_width(best) > width; kept--)
		best = drop_nested(&brief, name, kept) ? buffer_text(&brief) : name;

	const char *rest = best;

	for (const char *scope; best != name && (scope = strstr(rest, "::"));) {
		if (text_width(rest) + (rest != best ? text_width(mark) : 0) <= width)
			break;
		rest = scope + 2;
	}
	if (rest != best && width > 4 * text_width(mark)) {
		buffer_add_text(out, mark);
		width -= text_width(mark);
	}
	text_fit(out, rest, width);
}
