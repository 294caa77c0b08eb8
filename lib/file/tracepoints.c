/*
 * A tracefs format ends in a "print fmt" with C expressions, which libtraceevent parses and then
 * evaluates for each hit without checking divisors or array indexes. The parser itself can crash
 * too. So a child process parses each format first, and accepts the print fmt only if no part of it
 * can divide by zero or read outside the record.
 */
#include "lib/file/tracepoints.h"

#include "lib/base/io.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>

enum {
	LARGEST_CONSTANT_INDEX = 255,
	DEEPEST_EXPRESSION = 200,
	LONGEST_FORMAT = 1 << 20,
	MAX_CRASHES = 4,
};

/*
 * The child writes two verdicts for each format: one after parsing the fields, and one after
 * checking the print fmt. If it crashes in between, the first one stands.
 */
enum verdict {
	UNUSABLE = 'u',
	FIELDS_ONLY = 'f',
	PRINTABLE = 'p',
};

static bool is_constant(const struct tep_print_arg *arg, uint64_t min, uint64_t max)
{
	uint64_t value;

	return arg && arg->type == TEP_PRINT_ATOM && parse_uint(arg->atom.atom, &value) &&
	       value >= min && value <= max;
}

static bool is_safe(const struct tep_print_arg *arg, int depth)
{
	if (!arg || depth > DEEPEST_EXPRESSION)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
	case TEP_PRINT_ATOM:
	case TEP_PRINT_FIELD:
	case TEP_PRINT_STRING:
		return true;
	case TEP_PRINT_FLAGS:
		return is_safe(arg->flags.field, depth + 1);
	case TEP_PRINT_SYMBOL:
		return is_safe(arg->symbol.field, depth + 1);
	case TEP_PRINT_TYPE:
		return is_safe(arg->typecast.item, depth + 1);
	case TEP_PRINT_OP:
		if (*arg->op.op == '[' && !is_constant(arg->op.right, 0, LARGEST_CONSTANT_INDEX))
			return false;
		if (strpbrk(arg->op.op, "/%") && !is_constant(arg->op.right, 1, INT64_MAX))
			return false;
		if (*arg->op.op == '?' && (!arg->op.right || arg->op.right->type != TEP_PRINT_OP))
			return false;
		return is_safe(arg->op.left, depth + 1) && is_safe(arg->op.right, depth + 1);
	default:
		return false;
	}
}

static bool has_modest_widths(const char *format)
{
	for (; (format = strchr(format, '%')); format += format[1] == '%' ? 2 : 1)
		if (strspn(format + 1, "-+#. 0123456789") > 5 ||
		    format[1 + strspn(format + 1, "-+#. 0123456789lhzZL")] == '*')
			return false;
	return true;
}

static bool is_printable(const struct tep_event *event)
{
	if (!event || !event->print_fmt.format || !has_modest_widths(event->print_fmt.format))
		return false;
	for (const struct tep_format_field *f = event->format.common_fields; f; f = f->next)
		if (f->offset < 0 || f->size < 0 || f->offset > 64 || f->size > 8)
			return false;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		if (!is_safe(arg, 0))
			return false;
	return true;
}

static char *without_printing(const char *format)
{
	const char *print_fmt = strstr(format, "\nprint fmt:");

	return xasprintf("%.*s\nprint fmt: \"\"\n",
			 (int)(print_fmt ? (size_t)(print_fmt - format) : strlen(format)), format);
}

/* Leaks the parser, so call it only in the child process. */
static struct tep_event *parse(const char *format)
{
	struct tep_event *event = NULL;

	return tep_parse_format(tep_alloc(), &event, format, strlen(format), "prof") ? NULL : event;
}

static _Noreturn void judge(const struct profile *profile, size_t next, int fd)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 10, 10 });
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	close(STDERR_FILENO);
	tep_set_loglevel(TEP_LOG_NONE);
	for (; next < profile->events.count; next++) {
		const char *format = profile->events.items[next].format;
		bool has_fields =
			strlen(format) <= LONGEST_FORMAT && parse(without_printing(format));
		char verdict = has_fields ? FIELDS_ONLY : UNUSABLE;

		io_write(fd, (struct bytes){ &verdict, 1 });
		if (has_fields && is_printable(parse(format)))
			verdict = PRINTABLE;
		io_write(fd, (struct bytes){ &verdict, 1 });
	}
	_exit(0);
}

/*
 * Forks the child and collects two verdicts for each event from `first` on, or fewer if it crashes.
 */
static void ask_child(const struct profile *profile, size_t first, struct buffer *verdicts)
{
	int pair[2];

	if (pipe2(pair, O_CLOEXEC))
		return;

	pid_t child = fork();

	if (!child)
		judge(profile, first, pair[1]);
	close(pair[1]);
	io_read_fd(pair[0], verdicts);
	close(pair[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void tracepoints_make_safe(struct profile *profile, size_t first)
{
	SCOPED(buffer_release) struct buffer verdicts = { 0 };
	struct cursor answers = { 0 };

	for (size_t i = first, children = 0; i < profile->events.count; i++) {
		struct profile_event *event = &profile->events.items[i];

		if (!cursor_more(&answers) && *event->format && children++ <= MAX_CRASHES) {
			verdicts.size = 0;
			ask_child(profile, i, &verdicts);
			answers = cursor_of(buffer_bytes(&verdicts));
		}

		uint8_t of_fields = cursor_u8(&answers);
		uint8_t verdict = cursor_u8(&answers) ?: of_fields;

		if (verdict == PRINTABLE)
			continue;

		SCOPED(drop_memory) char *old = event->format;

		event->format = verdict == FIELDS_ONLY ? without_printing(old) : xstrdup("");
	}
}
