/* Messages on standard error. Each is one line, with control characters escaped. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Prints "prof: ...". */
void message(const char *format, ...) PRINTF(1, 2);

/* For library code: the first prints "prof: warning: ...", and the second "prof: ...". */
extern const struct notifier warning_notifier, message_notifier;

/* For -q: no more warnings are printed. */
void warnings_silence(void);
void warn_of_each(const string_vec *warnings);

/* Shows a status line, which the next status or message overwrites. Only on a terminal. */
void progress(const char *format, ...) PRINTF(1, 2);
void progress_clear(void);

/* The columns of the terminal on `fd`, or 0 if it is not one. */
size_t terminal_width(int fd);
