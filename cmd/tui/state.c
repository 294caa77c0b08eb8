#include "cmd/tui/state.h"

void browser_notify(struct browser *b, const char *format, ...)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	free(b->notice);
	b->notice = xstrdup(buffer_text(&text));
	b->notice_ns = clock_now_ns();
}
