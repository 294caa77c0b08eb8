#include "cmd/complete.h"

#include "lib/base/text.h"
#include "lib/event/counter.h"
#include "lib/probe/tracefs.h"
#include "sdt/scan.h"

#include <ctype.h>

/* The word being typed. Completion keeps its first `kept` bytes, such as "--sort=comm,". */
struct typed {
	const char *word;
	size_t kept;
};

/*
 * Prints a candidate if it extends the typed word. Candidates with shell metacharacters are
 * skipped: a marker's name comes from an untrusted ELF file, and bash would insert it unquoted.
 */
static void offer(const struct typed *typed, const char *prefix, const char *name)
{
	SCOPED(drop_memory)
	char *whole = xasprintf("%.*s%s%s", (int)typed->kept, typed->word, prefix, name);

	if (text_starts_with(whole, typed->word) && text_is_plain_word(whole + typed->kept))
		puts(whole);
}

static void offer_markers(const struct typed *typed, const char *prefix)
{
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };

	sdt_known_markers(&cache, &(struct notifier){ 0 });
	vec_for(file, &cache.files) {
		vec_for(site, &file->sites) {
			SCOPED(drop_memory)
			char *name = xasprintf("%s:%s", site->provider, site->name);

			offer(typed, prefix, name);
		}
	}
}

static void offer_events(const struct typed *typed)
{
	SCOPED(tracefs_release) struct tracefs tracefs = { 0 };
	SCOPED(string_vec_release) string_vec tracepoints = { 0 };
	const char *start = typed->word + typed->kept;

	for (const struct counter *c = counters; c->name; c++)
		if (c->type == PERF_TYPE_SOFTWARE || counter_is_supported(c, perf_try))
			offer(typed, "", c->name);
	offer_markers(typed, text_starts_with(start, "sdt_") ? "sdt_" : "%");
	/* There are thousands of tracepoints, so they are offered only after a first letter. */
	if (isalpha((unsigned char)*start))
		error_free(tracefs_open(&tracefs) ?: tracefs_list(&tracefs, &tracepoints));
	vec_for(name, &tracepoints)
		offer(typed, "", *name);
}

static void offer_choices(const struct typed *typed, const char *choices)
{
	SCOPED(string_vec_release) string_vec words = { 0 };

	string_vec_split(&words, choices, ", ");
	vec_for(word, &words) {
		/* "label:NAME" is offered as "label:". */
		(*word)[strspn(*word, "abcdefghijklmnopqrstuvwxyz0123456789-:")] = 0;
		if (strcmp(*word, "or") != 0)
			offer(typed, "", *word);
	}
}

static void complete_value(const struct option_def *def, struct typed typed)
{
	const char *value = def->value, *comma = strrchr(typed.word, ',');

	if (!strcmp(value, "FILE") || !strcmp(value, "PATH")) {
		puts("files");
		return;
	}
	puts(!strcmp(value, "DIR") ? "folders" : text_starts_with(value, "PID") ? "pids" : "words");
	if (comma && text_ends_with(value, ",..."))
		typed.kept = comma + 1 - typed.word;
	if (text_starts_with(value, "EVENT"))
		offer_events(&typed);
	else if (def->choices)
		offer_choices(&typed, def->choices);
}

/* Finds the option named by "--event=x", or by the last letter of "-ge". Returns NULL if none. */
static const struct option_def *find_option(const struct command_line *line, const char *word)
{
	bool is_long = text_starts_with(word, "--");
	struct bytes name = { word + 2, is_long ? strcspn(word + 2, "=") : 0 };

	for (const char *letter = word + 1; *letter; letter++)
		for (const struct option_group *group = line->groups; group->title; group++)
			for (const struct option_def *def = group->options; def->name; def++)
				if (is_long ? bytes_equal(name, bytes_of(def->name))
					    : def->letter == *letter && def->value)
					return is_long || !letter[1] ? def : NULL;
	return NULL;
}

static void complete_option(const struct command_line *line, const char *word)
{
	const char *equals = strchr(word, '=');
	const struct option_def *given = equals ? find_option(line, word) : NULL;

	if (given && given->value) {
		complete_value(given, (struct typed){ word, equals + 1 - word });
		return;
	}
	puts("words");
	for (const struct option_group *group = line->groups; group->title; group++)
		for (const struct option_def *def = group->options; def->name; def++)
			if (option_help(line, def))
				offer(&(struct typed){ .word = word }, "--", def->name);
	offer(&(struct typed){ .word = word }, "--", "help");
}

/*
 * The lower-case words in the usage line, such as "sw | hw", are the choices for the first operand.
 * Every other operand is a file.
 */
static void complete_operand(const struct command_line *line, const char *word, int earlier)
{
	SCOPED(drop_memory) char *usage = xstrndup(line->usage, strcspn(line->usage, "\n"));
	SCOPED(string_vec_release) string_vec parts = { 0 };

	string_vec_split(&parts, usage, " []|");
	if (line->max_operands &&
	    (earlier || !parts.count || !islower((unsigned char)*parts.items[0]))) {
		puts("files");
		return;
	}
	puts("words");
	vec_for(part, &parts)
		if (islower((unsigned char)**part))
			offer(&(struct typed){ .word = word }, "", *part);
}

void complete_command_line(const struct command_line *line, int count, char **words)
{
	const struct option_def *waiting = NULL; /* the option whose value is the next word */
	bool takes_command = line->max_operands == OPERANDS_ARE_COMMAND, past_options = false;
	int operands = 0;

	for (int i = 0; i < count; i++) {
		const char *word = words[i];
		bool is_last = i == count - 1, is_option = *word == '-' && !past_options;

		if (waiting && is_last) {
			complete_value(waiting, (struct typed){ .word = word });
		} else if (waiting) {
			waiting = NULL;
		} else if (is_option && is_last) {
			complete_option(line, word);
		} else if (is_option) {
			past_options = !strcmp(word, "--");
			waiting = strchr(word, '=') ? NULL : find_option(line, word);
			if (waiting && (!waiting->value || option_value_is_optional(waiting)))
				waiting = NULL;
		} else if (takes_command) {
			printf("command %d\n", i + 2);
			return;
		} else if (is_last) {
			complete_operand(line, word, operands);
		} else {
			operands++;
		}
	}
}
