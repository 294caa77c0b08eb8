#include "cmd/commands.h"
#include "cmd/complete.h"
#include "cmd/message.h"
#include "cmd/perf_words.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <locale.h>

static const struct command {
	const char *name;
	command_fn *run;
	const char *summary;
} commands[] = {
	{ "top", cmd_top, "show live where the time goes, or where markers are hit" },
	{ "record", cmd_record, "sample a command or running processes into a file" },
	{ "report", cmd_report, "show where a recording's time went" },
	{ "diff", cmd_diff, "compare two recordings, or two parts of one" },
	{ "annotate", cmd_annotate, "show a function's source lines with their cost" },
	{ "tally", cmd_tally, "count and time calls and other spans" },
	{ "script", cmd_script, "print every sample of a recording" },
	{ "export", cmd_export, "write a flame graph, or a profile for another tool" },
	{ "sdt", cmd_sdt, "find the SDT markers in programs and libraries" },
	{ "list", cmd_list, "list the events that can be recorded" },
	{ "doctor", cmd_doctor, "show what this machine and this user can do" },
};

static void print_usage(FILE *out)
{
	fputs("usage: prof COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\nStart with:  prof record -- PROGRAM ARGUMENTS...  and then:  prof report\n"
	      "'prof COMMAND --help' lists a command's options.\n",
	      out);
}

static struct error *run(int argc, char **argv, int *status)
{
	struct suggestion near = { .word = argv[0] };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i].name))
			return commands[i].run(argc, argv, status);
		suggestion_offer(&near, commands[i].name);
	}
	TRY(perf_command_refuse(argv[0]));
	if (near.best)
		return error_new(ERROR_USAGE, "unknown command '%s'; did you mean '%s'?", argv[0],
				 near.best);
	return error_new(ERROR_USAGE, "unknown command '%s'; 'prof --help' lists the commands",
			 argv[0]);
}

/* argv[0] is COMPLETE_FLAG, and the words that have been typed follow it. */
static struct error *complete(int argc, char **argv, int *status)
{
	if (argc > 2 && strcmp(argv[1], "help") != 0) {
		argv[0] = argv[1];
		argv[1] = COMPLETE_FLAG;
		return run(argc, argv, status);
	}
	puts("words");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_starts_with(commands[i].name, argv[argc - 1]))
			puts(commands[i].name);
	return NULL;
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
	} else if (strcmp(argv[0], "help") != 0 && strcmp(argv[0], "--help") != 0 &&
		   strcmp(argv[0], "-h") != 0) {
		return run(argc, argv, status);
	} else if (argc > 1) {
		return run(2, (char *[]){ argv[1], "--help", NULL }, status);
	} else {
		print_usage(stdout);
	}
	return NULL;
}

/* Were a standard stream closed, a recording could get its number, and our messages with it. */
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
