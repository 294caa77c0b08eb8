#include "cmd/commands.h"
#include "cmd/complete.h"
#include "cmd/help/guides.h"
#include "cmd/message.h"
#include "cmd/perf_compat.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <locale.h>

static const struct command {
	const char *name;
	command_fn *run;
	const char *summary;
} commands[] = {
	{ "top", cmd_top, "show a live profile of CPU time or any other event" },
	{ "record", cmd_record, "sample a command or running processes into a file" },
	{ "report", cmd_report, "show where a recording's time went" },
	{ "stat", cmd_stat, "count events exactly, in a command or running processes" },
	{ "diff", cmd_diff, "compare two recordings, or two parts of one" },
	{ "annotate", cmd_annotate,
	  "show a function's source lines or instructions with their cost" },
	{ "tally", cmd_tally,
	  "show counts and latencies of the calls timed with --span, or of waits" },
	{ "locks", cmd_locks, "show contended locks, with who waited and who held them" },
	{ "races", cmd_races, "find data races, by pausing threads for a moment" },
	{ "script", cmd_script, "print every sample of a recording" },
	{ "export", cmd_export, "write a flame graph, or a profile for another tool" },
	{ "sdt", cmd_sdt, "find the SDT markers in programs and libraries" },
	{ "list", cmd_list, "list the events that can be recorded" },
	{ "doctor", cmd_doctor,
	  "show which features work for this user, and how to enable the rest" },
};

static void print_usage(FILE *out)
{
	SCOPED(guides_release) struct guides guides;

	guides_init(&guides);
	fputs("usage: prof COMMAND [OPTIONS]\n"
	      "       prof help [COMMAND | TOPIC]\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-13s%s\n", commands[i].name, commands[i].summary);
	fputs("\nTopics:\n", out);
	vec_for(guide, &guides.list)
		fprintf(out, "  %-12s %s\n", guide->topic, guide->summary);
	fputs("\nStart with:  prof record -- PROGRAM ARGUMENTS...  and then:  prof report\n"
	      "'prof COMMAND --help' lists a command's options, and 'prof help TOPIC' shows a guide.\n",
	      out);
}

/* Offers the names of the commands that do not match to `near`. */
static const struct command *find_command(const char *name, struct suggestion *near)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i].name))
			return &commands[i];
		suggestion_offer(near, commands[i].name);
	}
	return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
	struct suggestion near = { .word = argv[0] };
	const struct command *command = find_command(argv[0], &near);

	if (command)
		return command->run(argc, argv, status);
	TRY(perf_command_check(argv[0]));
	if (near.best)
		return error_new(ERROR_USAGE, "unknown command '%s'; did you mean '%s'?", argv[0],
				 near.best);
	return error_new(ERROR_USAGE, "unknown command '%s'; 'prof --help' lists the commands",
			 argv[0]);
}

/* Prints the options of a command, or a guide. */
static struct error *help(char *name, int *status)
{
	SCOPED(guides_release) struct guides guides;

	guides_init(&guides);
	/* Messages and the manual also refer to a guide by its man page, such as prof-labels. */
	if (text_starts_with(name, "prof-"))
		name += strlen("prof-");

	struct suggestion near = { .word = name };
	const struct command *command = find_command(name, &near);
	const struct guide *guide = guides_find(&guides, name);

	if (command)
		return command->run(2, (char *[]){ name, "--help", NULL }, status);
	if (guide) {
		fputs(guide->text, stdout);
		return NULL;
	}
	TRY(perf_command_check(name));
	vec_for(other, &guides.list)
		suggestion_offer(&near, other->topic);
	if (near.best)
		return error_new(ERROR_USAGE, "unknown command or topic '%s'; did you mean '%s'?",
				 name, near.best);
	return error_new(ERROR_USAGE, "unknown command or topic '%s'; 'prof help' lists them all",
			 name);
}

/* argv[0] is COMPLETE_FLAG, and the words that have been typed follow it. */
static struct error *complete(int argc, char **argv, int *status)
{
	SCOPED(guides_release) struct guides guides = { 0 };

	if (argc > 2 && strcmp(argv[1], "help") != 0) {
		argv[0] = argv[1];
		argv[1] = COMPLETE_FLAG;
		return run(argc, argv, status);
	}
	puts("words");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_starts_with(commands[i].name, argv[argc - 1]))
			puts(commands[i].name);
	if (argc > 2)
		guides_init(&guides);
	else if (text_starts_with("help", argv[argc - 1]))
		puts("help");
	vec_for(guide, &guides.list)
		if (text_starts_with(guide->topic, argv[argc - 1]))
			puts(guide->topic);
	return NULL;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static struct error *dispatch(int argc, char **argv, int *status)
{
	if (!argc) {
		print_usage(stderr);
		*status = 2;
	} else if (!strcmp(argv[0], COMPLETE_FLAG)) {
		return complete(argc, argv, status);
	} else if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "version")) {
		puts("prof " PROF_VERSION);
	} else if (!asks_for_help(argv[0])) {
		return run(argc, argv, status);
	} else if (argc > 1 && !asks_for_help(argv[1])) {
		return help(argv[1], status);
	} else {
		print_usage(stdout);
	}
	return NULL;
}

/*
 * Opens /dev/null on any of descriptors 0 to 2 that is closed. Otherwise a recording could be
 * opened as descriptor 2, and messages would be written into it.
 */
static void occupy_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	drop_fd(&fd);
}

int main(int argc, char **argv)
{
	int status = 0;

	occupy_standard_streams();
	/* Only the character set: numbers must read and print the same everywhere. */
	setlocale(LC_CTYPE, "");

	struct error *err = dispatch(argc - 1, argv + 1, &status);

	if (!err && (fflush(stdout) || ferror(stdout)))
		err = error_from_errno(errno, "cannot write to standard output");
	if (!err)
		return status;
	status = err->kind == ERROR_USAGE ? 2 : 1;
	message("%s", err->message);
	error_free(err);
	return status;
}
