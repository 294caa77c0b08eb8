/* The views that hold only text: warnings with the command's output, and the help. */
#include "cmd/tui/view.h"
#include "cmd/wrap.h"
#include "lib/base/text.h"

enum {
	KEYS_WIDTH = 14
};

static void add_text(struct sheet *sheet, const char *escaped, bool is_heading)
{
	char identity[24];

	snprintf(identity, sizeof(identity), "%zu", sheet->entries.count);
	sheet_add(sheet, 0, identity, (struct entry){ .is_heading = is_heading });
	sheet_add_cell(sheet, escaped);
}

static void add_wrapped(struct sheet *sheet, const char *text, const char *lead)
{
	SCOPED(string_vec_release) string_vec lines = { 0 };
	int indent = (int)strlen(lead);

	wrap_text(&lines, text, screen_width() - indent - 2);
	vec_for(line, &lines) {
		SCOPED(drop_memory)
		char *cell = xasprintf("%*s%s", indent, line == lines.items ? lead : "", *line);

		add_text(sheet, cell, false);
	}
}

static void compose_messages(const struct compose *c)
{
	sheet_add_column(c->sheet, "Messages", false);
	add_text(c->sheet, c->summary->warnings.count ? "Warnings" : "No warnings", true);
	vec_for(warning, &c->summary->warnings)
		add_wrapped(c->sheet, *warning, "- ");
	if (!c->output->count)
		return;
	add_text(c->sheet, "", false);
	add_text(c->sheet, "The command's output, newest first", true);
	for (size_t i = c->output->count; i--;)
		add_wrapped(c->sheet, c->output->items[i], "");
}

static void compose_help(const struct compose *c)
{
	sheet_add_column(c->sheet, "Keys", false);
	for (enum request request = REQUEST_NONE + 1; request < REQUEST_COUNT; request++) {
		const struct request_info *info = &requests[request];
		SCOPED(drop_memory) char *keys = xasprintf("%-*s", KEYS_WIDTH, info->key_names);

		if (request_needs_live(request) && !c->is_live)
			continue;
		if (info->heading && c->sheet->entries.count > 1)
			add_text(c->sheet, "", false);
		if (info->heading)
			add_text(c->sheet, info->heading, true);
		add_wrapped(c->sheet, info->help, keys);
	}
}

const struct view messages_view = {
	.title = "Messages",
	.hints = "/:search",
	.compose = compose_messages,
	.pane = &list_ops,
};

const struct view help_view = {
	.title = "Help",
	.hints = "Space:more /:search",
	.compose = compose_help,
	.pane = &list_ops,
};
