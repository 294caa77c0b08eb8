#include "cmd/message.h"

#include "lib/base/text.h"

#include <sys/ioctl.h>

static bool progress_is_shown;

size_t terminal_width(int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size))
		return 0;
	return size.ws_col ?: 80;
}

static void PRINTF(2, 0) compose(struct buffer *out, const char *format, va_list args)
{
	SCOPED(buffer_release) struct buffer raw = { 0 };

	buffer_add_text(&raw, "prof: ");
	buffer_vprintf(&raw, format, args);
	text_escape(out, buffer_bytes(&raw));
}

void message(const char *format, ...)
{
	SCOPED(buffer_release) struct buffer line = { 0 };
	va_list args;

	va_start(args, format);
	compose(&line, format, args);
	va_end(args);
	fflush(stdout);
	progress_clear();
	fprintf(stderr, "%s\n", buffer_text(&line));
}

static bool is_quiet;

void warnings_silence(void)
{
	is_quiet = true;
}

static void print_warning(void *context UNUSED, const char *text)
{
	if (!is_quiet)
		message("warning: %s", text);
}

const struct notifier warning_notifier = { print_warning, NULL };

void warn_of_each(const string_vec *warnings)
{
	vec_for(warning, warnings)
		print_warning(NULL, *warning);
}

void progress(const char *format, ...)
{
	SCOPED(buffer_release) struct buffer line = { 0 }, fitted = { 0 };
	size_t width = terminal_width(STDERR_FILENO);
	va_list args;

	/* A job in the background would write over the shell's prompt. */
	if (!width || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	va_start(args, format);
	compose(&line, format, args);
	va_end(args);
	text_fit(&fitted, buffer_text(&line), width - 1);
	fprintf(stderr, "\r%s\033[K\r", buffer_text(&fitted));
	progress_is_shown = true;
}

void progress_clear(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

static void notify_message(void *context UNUSED, const char *text)
{
	message("%s", text);
}

const struct notifier message_notifier = { notify_message, NULL };
