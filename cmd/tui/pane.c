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

struct short_text format_rate(uint64_t count, uint64_t duration_ns)
{
	double rate = duration_ns ? (double)count * NS_PER_S / (double)duration_ns : 0;
	struct short_text text = format_count((uint64_t)MIN(rate + 0.5, 1e18));

	if (rate > 0 && rate < 100)
		snprintf(text.text, sizeof(text.text), "%.*f", rate < 1 ? 2 : 1, rate);
	return text;
}
