/*
 * Errors are values, and NULL is success. The lowest layer says what is wrong, with the remedy
 * after a semicolon. Each caller prepends only the context that the callee lacks.
 */
#pragma once

#include "lib/base/alloc.h"

#include <errno.h>

enum error_kind {
	ERROR_FAILED,
	ERROR_USAGE,   /* the command line is wrong */
	ERROR_CORRUPT, /* input data does not follow its format */
};

struct error {
	enum error_kind kind;
	int errnum; /* 0 unless a system call failed */
	char *message;
};

#define MUST_USE __attribute__((warn_unused_result, returns_nonnull))

struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF(2, 3) MUST_USE;

/* The message, which may be empty, is followed by the system's text for `errnum`. */
struct error *error_from_errno(int errnum, const char *format, ...) PRINTF(2, 3) MUST_USE;

/* error_wrap() prepends context to `err`, and error_advise() appends a remedy. Both return it. */
struct error *error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3) MUST_USE;
struct error *error_advise(struct error *err, const char *format, ...) PRINTF(2, 3) MUST_USE;

/* Returns whichever failed first, and frees the other. Either may be NULL. */
struct error *error_first(struct error *first, struct error *second);

void error_free(struct error *err);
DEFINE_DROP(error, struct error, error_free)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)

/* A callback through which library code reports warnings that do not stop the work. */
struct notifier {
	void (*notify)(void *context, const char *message);
	void *context;
};

/* Does nothing if `notifier` has no function. */
void notify(const struct notifier *notifier, const char *format, ...) PRINTF(2, 3);
