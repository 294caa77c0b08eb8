#include "cmd/wrap.h"

#include "lib/base/text.h"

enum {
	MIN_WRAP_WIDTH = 10
};

void wrap_text(string_vec *lines, const char *text, int width)
{
	SCOPED(buffer_release) struct buffer escaped = { 0 };
	size_t room = MAX(width, MIN_WRAP_WIDTH);

	text_escape(&escaped, bytes_of(text));

	const char *rest = buffer_text(&escaped);

	/* No character takes more columns than bytes, so counting bytes errs on the safe side. */
	for (size_t left = escaped.size; left > room;) {
		const char *space = memrchr(rest, ' ', room + 1);
		size_t length = space && space > rest
					? (size_t)(space - rest)
					: utf8_trim((struct bytes){ rest, room }).size;

		vec_push(lines, xstrndup(rest, length));
		length += rest[length] == ' ';
		rest += length;
		left -= length;
	}
	vec_push(lines, xstrdup(rest));
}
