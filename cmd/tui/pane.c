#include "cmd/tui/pane.h"

#include "lib/base/text.h"

enum {
	NARROWEST_WRAP = 10
};

void pane_release(struct pane *pane)
{
	sheet_free(pane->sheet);
	free(pane->search);
	vec_release(&pane->lines);
	map_release(&pane->opened);
	map_release(&pane->ranks);
	*pane = (struct pane){ 0 };
}

void wrap_text(string_vec *lines, const char *text, int width)
{
	SCOPED(buffer_release) struct buffer escaped = { 0 };
	size_t room = MAX(width, NARROWEST_WRAP);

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
