#include "cmd/options.h"

#include "cmd/complete.h"
#include "cmd/message.h"
#include "cmd/perf_compat.h"
#include "cmd/wrap.h"
#include "lib/base/text.h"
#include "lib/base/vec.h"

#include <getopt.h>

enum {
	FIRST_LONG_CODE = 256,
	HELP_COLUMN = 30,
	MAX_HELP_WIDTH = 100
};

static const struct option_def help_option = { 'h', "help", NULL, .help = "show this help" };

struct entry {
	const struct option_def *def; /* NULL for a perf compatibility flag */
	void *settings;
	const struct perf_flags *perf;
	const char *name;
	int code;
};

struct parser {
	const char *command;
	VEC(struct entry) entries;
	VEC(struct option) longs;
	struct buffer shorts;
	string_vec perf_names;
};

static void parser_release(struct parser *p)
{
	vec_release(&p->entries);
	vec_release(&p->longs);
	buffer_release(&p->shorts);
	string_vec_release(&p->perf_names);
}

static struct entry *find_entry(const struct parser *p, int code)
{
	vec_for(entry, &p->entries)
		if (entry->code == code)
			return entry;
	return NULL;
}

static const struct entry *find_named(const struct parser *p, const char *name)
{
	vec_for(entry, &p->entries)
		if (!strcmp(entry->name, name))
			return entry;
	return NULL;
}

static void add_entry(struct parser *p, struct entry entry, char letter, int has_value)
{
	entry.code = letter ?: FIRST_LONG_CODE + (int)p->entries.count;
	vec_push(&p->entries, entry);
	vec_push(&p->longs, (struct option){ entry.name, has_value, NULL, entry.code });
	if (letter)
		buffer_printf(&p->shorts, "%c%.*s", letter, has_value, "::");
}

static void add_option(struct parser *p, const struct option_def *def, void *settings, char letter)
{
	add_entry(p, (struct entry){ .def = def, .settings = settings, .name = def->name }, letter,
		  option_value_is_optional(def) ? optional_argument
		  : def->value			? required_argument
						: no_argument);
}

/* Frees the letter of one of prof's options for a perf flag. The option's long name still works. */
static void take_letter_from(struct parser *p, struct entry *entry)
{
	size_t index = entry - p->entries.items;

	p->longs.items[index].val = entry->code = FIRST_LONG_CODE + (int)index;
}

/*
 * Adds one flag, written as in struct perf_flags. If prof has an option of the same long name, the
 * flag is skipped. If only the letter clashes, prof's option keeps it unless `perf->shadows`.
 */
static void add_perf_flag(struct parser *p, const struct perf_flags *perf, char *flag)
{
	char letter = (char)(flag[1] == ',' ? *flag : 0), *name = flag + (letter ? 2 : 0);
	char *end = name + strcspn(name, "=?");
	int has_value = *end == '='	       ? required_argument
			: *end || perf->advice ? optional_argument
					       : no_argument;
	struct entry *holder = letter ? find_entry(p, letter) : NULL;

	*end = 0;
	if (find_named(p, name))
		return;
	if (holder && perf->shadows)
		take_letter_from(p, holder);
	else if (holder)
		letter = 0;
	add_entry(p, (struct entry){ .perf = perf, .name = name }, letter, has_value);
}

/* An option that the command does not list gives up its letter to one that it does. */
static char letter_of(const struct command_line *line, const struct option_def *def)
{
	for (const struct option_group *group = line->groups;
	     group->title && !option_help(line, def); group++)
		for (const struct option_def *other = group->options; other->name; other++)
			if (other != def && other->letter == def->letter)
				return 0;
	return def->letter;
}

static void parser_init(struct parser *p, const struct command_line *line)
{
	buffer_add_text(&p->shorts, line->max_operands == OPERANDS_ARE_COMMAND ? "+:" : ":");
	for (const struct option_group *group = line->groups; group->title; group++)
		for (const struct option_def *def = group->options; def->name; def++)
			add_option(p, def, group->settings, letter_of(line, def));
	add_option(p, &help_option, NULL, help_option.letter);
	for (const struct perf_flags *perf = perf_flags; perf->commands; perf++) {
		size_t next = p->perf_names.count;

		if (perf_flags_apply_to(perf, p->command))
			string_vec_split(&p->perf_names, perf->flags, " ");
		while (next < p->perf_names.count)
			add_perf_flag(p, perf, p->perf_names.items[next++]);
	}
	vec_add(&p->longs);
}

static void print_option(const struct option_def *def, const char *help)
{
	SCOPED(string_vec_release) string_vec lines = { 0 };
	int columns = (int)MIN(terminal_width(STDOUT_FILENO) ?: SIZE_MAX, MAX_HELP_WIDTH);
	int width = def->letter ? printf("  -%c, ", def->letter) : printf("      ");

	width += printf("--%s%s%s", def->name,
			def->value && !option_value_is_attached(def) ? " " : "", def->value ?: "");
	if (width + 2 > HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	wrap_text(&lines, help, columns - HELP_COLUMN);
	vec_for(text, &lines)
		printf("%*s%s\n", HELP_COLUMN - (text == lines.items ? width : 0), "", *text);
}

static void print_help(const struct command_line *line, const char *command)
{
	printf("usage: prof %s %s\n", command, line->usage);
	for (const struct option_group *group = line->groups; group->title; group++) {
		printf("\n%s:\n", group->title);
		for (const struct option_def *def = group->options; def->name; def++)
			if (option_help(line, def))
				print_option(def, option_help(line, def));
	}
	print_option(&help_option, help_option.help);
}

static struct error *bad_option(const struct parser *p, const struct command_line *line, int code,
				const char *word)
{
	const struct entry *known = find_entry(p, optopt);

	if (known && code == ':')
		return error_new(ERROR_USAGE, "--%s needs a value; write --%s %s", known->name,
				 known->name, known->def ? known->def->value : "VALUE,...");
	if (known)
		return error_new(ERROR_USAGE, "--%s takes no value; leave out the '='",
				 known->name);
	if (optopt)
		return error_new(ERROR_USAGE, "unknown option '-%c'; see 'prof %s --help'", optopt,
				 p->command);

	SCOPED(drop_memory) char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	struct suggestion near = { .word = name };

	vec_for(entry, &p->entries)
		if (entry->def && option_help(line, entry->def))
			suggestion_offer(&near, entry->name);
	if (near.best)
		return error_new(ERROR_USAGE, "unknown option '--%s'; did you mean '--%s'?", name,
				 near.best);
	return error_new(ERROR_USAGE, "unknown option '--%s'; see 'prof %s --help'", name,
			 p->command);
}

static struct error *apply(const struct entry *entry, const char *value)
{
	const struct option_def *def = entry->def;
	SCOPED(drop_memory) char *rest = NULL;

	/*
	 * A setter function validates its own value. A plain string option must not be empty, or an
	 * unset shell variable could turn a path into the root directory.
	 */
	if (value && !*value && !def->set)
		return error_new(ERROR_USAGE, "the value of --%s is empty; write --%s %s",
				 def->name, def->name, def->value);
	if (value)
		TRY(perf_value_check(def->name, value, &rest));
	if (value && !rest)
		return NULL;
	/*
	 * A setter may keep a pointer into `value`, so it gets the original whenever
	 * perf_value_check() removed nothing. Words are removed only for --sort, whose setter
	 * copies them.
	 */
	if (def->set)
		return def->set(entry->settings, value && strcmp(rest, value) != 0 ? rest : value);

	void *member = (char *)entry->settings + def->member - 1;

	if (def->value)
		*(const char **)member = value;
	else
		*(bool *)member = true;
	return NULL;
}

static struct error *apply_perf_flag(const struct parser *p, const struct entry *entry,
				     const char *value)
{
	const struct perf_flags *perf = entry->perf;
	const struct entry *where = find_named(p, "where");

	if (perf->advice && entry->code < FIRST_LONG_CODE)
		return error_new(ERROR_USAGE, "prof lacks perf's -%c (--%s); %s", entry->code,
				 entry->name, perf->advice);
	if (perf->advice)
		return error_new(ERROR_USAGE, "prof lacks perf's --%s; %s", entry->name,
				 perf->advice);
	if (!perf->key || !where || !where->def)
		return NULL;

	SCOPED(drop_memory) char *condition = perf_list_as_condition(perf->key, value);

	return where->def->set(where->settings, condition);
}

struct error *command_line_parse(struct command_line *line, int argc, char **argv)
{
	SCOPED(parser_release) struct parser p = { .command = argv[0] };
	bool takes_command = line->max_operands == OPERANDS_ARE_COMMAND;

	line->helped = argc > 1 && !strcmp(argv[1], COMPLETE_FLAG);
	if (line->helped) {
		complete_command_line(line, argc - 2, argv + 2);
		return NULL;
	}
	parser_init(&p, line);
	optind = 0;
	for (int code;
	     (code = getopt_long(argc, argv, buffer_text(&p.shorts), p.longs.items, NULL)) != -1;) {
		const struct entry *entry = find_entry(&p, code);

		if (!entry)
			return bad_option(&p, line, code, argv[optind - 1]);
		if (entry->def == &help_option) {
			print_help(line, p.command);
			line->helped = true;
			return NULL;
		}
		/* perf takes an optional value as the next word too. */
		if (entry->def && option_value_is_optional(entry->def) &&
		    !option_value_is_attached(entry->def) && !optarg && optind < argc &&
		    *argv[optind] != '-')
			optarg = argv[optind++];
		TRY(entry->def ? apply(entry, optarg) : apply_perf_flag(&p, entry, optarg));
	}
	line->operands = argv + optind;
	line->operand_count = argc - optind;
	if (!takes_command && line->operand_count > line->max_operands)
		return error_new(ERROR_USAGE, "unexpected argument '%s'; see 'prof %s --help'",
				 line->operands[line->max_operands], p.command);
	return NULL;
}

struct error *option_choose(const char *what, const char *value, const char *const *choices,
			    int *out)
{
	SCOPED(buffer_release) struct buffer list = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (!strcmp(value, choices[i])) {
			*out = i;
			return NULL;
		}
		buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return error_new(ERROR_USAGE, "unknown %s '%s'; use %s", what, value, buffer_text(&list));
}

struct error *output_format_parse(const char *text, enum output_format last,
				  enum output_format *out)
{
	const char *names[] = { "text", "json", "csv", NULL };
	int choice = 0;

	names[last + 1] = NULL;
	TRY(option_choose("format", text ?: "text", names, &choice));
	*out = choice;
	return NULL;
}
