#include "cmd/options.h"

#include "lib/base/text.h"
#include "lib/base/vec.h"

#include <getopt.h>

enum {
	FIRST_LONG_CODE = 256,
	HELP_COLUMN = 30
};

static const struct option_def help_option = { 'h', "help", NULL, "show this help", NULL, 0 };

struct entry {
	const struct option_def *def;
	void *settings;
	int code;
};

struct parser {
	const char *command;
	VEC(struct entry) entries;
	VEC(struct option) longs;
	struct buffer shorts;
};

static void parser_release(struct parser *p)
{
	vec_release(&p->entries);
	vec_release(&p->longs);
	buffer_release(&p->shorts);
}

static bool is_optional(const struct option_def *def)
{
	return def->value && *def->value == '[' && text_ends_with(def->value, "]") &&
	       !strchr(def->value + 1, '[');
}

static void add_option(struct parser *p, const struct option_def *def, void *settings)
{
	int has_value = is_optional(def) ? optional_argument
			: def->value	 ? required_argument
					 : no_argument;
	int code = def->letter ?: FIRST_LONG_CODE + (int)p->entries.count;

	vec_push(&p->entries, (struct entry){ def, settings, code });
	vec_push(&p->longs, (struct option){ def->name, has_value, NULL, code });
	if (def->letter)
		buffer_printf(&p->shorts, "%c%.*s", def->letter, has_value, "::");
}

static void print_option(const struct option_def *def)
{
	int width = def->letter ? printf("  -%c, ", def->letter) : printf("      ");

	width += printf("--%s%s%s", def->name, def->value ? " " : "", def->value ?: "");
	if (width + 2 > HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", def->help);
}

static void print_help(const struct command_line *line, const char *command)
{
	printf("usage: prof %s %s\n", command, line->usage);
	for (const struct option_group *group = line->groups; group->title; group++) {
		printf("\n%s:\n", group->title);
		for (const struct option_def *def = group->options; def->name; def++)
			print_option(def);
	}
	print_option(&help_option);
}

static const struct entry *find_entry(const struct parser *p, int code)
{
	vec_for(entry, &p->entries)
		if (entry->code == code)
			return entry;
	return NULL;
}

static struct error *bad_option(const struct parser *p, int code, const char *word)
{
	const struct entry *known = find_entry(p, optopt);

	if (known && code == ':')
		return error_new(ERROR_USAGE, "--%s needs a value; write --%s %s", known->def->name,
				 known->def->name, known->def->value);
	if (known)
		return error_new(ERROR_USAGE, "--%s takes no value; leave out the '='",
				 known->def->name);
	if (optopt)
		return error_new(ERROR_USAGE, "unknown option '-%c'; see 'prof %s --help'", optopt,
				 p->command);

	SCOPED(drop_memory) char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	struct suggestion near = { .word = name };

	vec_for(entry, &p->entries)
		suggestion_offer(&near, entry->def->name);
	if (near.best)
		return error_new(ERROR_USAGE, "unknown option '--%s'; did you mean '--%s'?", name,
				 near.best);
	return error_new(ERROR_USAGE, "unknown option '--%s'; see 'prof %s --help'", name,
			 p->command);
}

static struct error *apply(const struct entry *entry, const char *value)
{
	const struct option_def *def = entry->def;

	if (def->set)
		return def->set(entry->settings, value);

	void *member = (char *)entry->settings + def->member - 1;

	if (def->value)
		*(const char **)member = value;
	else
		*(bool *)member = true;
	return NULL;
}

struct error *command_line_parse(struct command_line *line, int argc, char **argv)
{
	SCOPED(parser_release) struct parser p = { .command = argv[0] };
	bool takes_command = line->most_operands == OPERANDS_ARE_COMMAND;

	buffer_add_text(&p.shorts, takes_command ? "+:" : ":");
	for (const struct option_group *group = line->groups; group->title; group++)
		for (const struct option_def *def = group->options; def->name; def++)
			add_option(&p, def, group->settings);
	add_option(&p, &help_option, NULL);
	vec_add(&p.longs);

	optind = 0;
	for (int code;
	     (code = getopt_long(argc, argv, buffer_text(&p.shorts), p.longs.items, NULL)) != -1;) {
		const struct entry *entry = find_entry(&p, code);

		if (!entry)
			return bad_option(&p, code, argv[optind - 1]);
		if (entry->def == &help_option) {
			print_help(line, p.command);
			line->helped = true;
			return NULL;
		}
		/* perf takes an optional value as the next word too. */
		if (is_optional(entry->def) && !optarg && optind < argc && *argv[optind] != '-')
			optarg = argv[optind++];
		TRY(apply(entry, optarg));
	}
	line->operands = argv + optind;
	line->operand_count = argc - optind;
	if (!takes_command && line->operand_count > line->most_operands)
		return error_new(ERROR_USAGE, "unexpected argument '%s'; see 'prof %s --help'",
				 line->operands[line->most_operands], p.command);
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
