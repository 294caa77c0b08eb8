/* Standard error: one line per message, with any text from the target made harmless. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Prints "prof: ...". */
void message(const char *format, ...) PRINTF(1, 2);

/* Prints "prof: warning: ...". */
extern const struct notifier warning_notifier, message_notifier;
void warn_of_each(const string_vec *warnings);

/* A line that the next one replaces. It shows only on a terminal. */
void progress(const char *format, ...) PRINTF(1, 2);
void progress_clear(void);

/* The columns of the terminal on `fd`, or 0 if it is not one. */
size_t terminal_width(int fd);
