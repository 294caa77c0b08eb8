#include "lib/base/error.h"

#include "lib/base/buffer.h"

#include <ctype.h>

/* Declares a buffer `name` that holds the calling function's formatted printf arguments. */
#define FORMATTED(name, format)                            \
	SCOPED(buffer_release) struct buffer name = { 0 }; \
	va_list args;                                      \
	va_start(args, format);                            \
	buffer_vprintf(&(name), format, args);             \
	va_end(args)

static struct error *error_create(enum error_kind kind, int errnum, char *message)
{
	struct error *err = xmalloc(sizeof(*err));

	err->kind = kind;
	err->errnum = errnum;
	err->message = message;
	return err;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	FORMATTED(text, format);
	return error_create(kind, 0, xstrdup(buffer_text(&text)));
}

struct error *error_from_errno(int errnum, const char *format, ...)
{
	FORMATTED(text, format);
	const char *reason = strerrordesc_np(errnum) ?: "unknown error";

	return error_create(ERROR_FAILED, errnum,
			    xasprintf("%s%s%c%s", buffer_text(&text), text.size ? ": " : "",
				      tolower(*reason), reason + 1));
}

static struct error *error_reword(struct error *err, char *message)
{
	free(err->message);
	err->message = message;
	return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	FORMATTED(text, format);
	return error_reword(err, xasprintf("%s: %s", buffer_text(&text), err->message));
}

struct error *error_advise(struct error *err, const char *format, ...)
{
	FORMATTED(text, format);
	return error_reword(err, xasprintf("%s; %s", err->message, buffer_text(&text)));
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err);
}

void notify(const struct notifier *notifier, const char *format, ...)
{
	if (!notifier->notify)
		return;
	FORMATTED(text, format);
	notifier->notify(notifier->context, buffer_text(&text));
}
