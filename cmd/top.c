#include "cmd/commands.h"
#include "cmd/top/monitor.h"
#include "cmd/tui/screen.h"
#include "lib/base/units.h"

#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define SHORTEST_NS (10 * NS_PER_MS)
#define LONGEST_NS (3600 * NS_PER_S)

struct display_settings {
	struct top_settings top;
	bool stdio;
};

static struct error *parse_interval(const char *value, uint64_t *out_ns)
{
	if (parse_duration(value, out_ns) && *out_ns >= SHORTEST_NS && *out_ns <= LONGEST_NS)
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a time from 10ms to an hour; write it like 2, 0.5 or 200ms",
			 value);
}

static struct error *set_delay(void *settings, const char *value)
{
	return parse_interval(value, &((struct display_settings *)settings)->top.delay_ns);
}

static struct error *set_window(void *settings, const char *value)
{
	return parse_interval(value, &((struct display_settings *)settings)->top.window_ns);
}

static const struct option_def display_options[] = {
	{ 'd', "delay", "SECONDS",
	  "update the display at this interval (default: 1, or 2 for plain text)",
	  OPTION_CALLS(set_delay) },
	{ 0, "window", "SECONDS",
	  "show the samples of the last SECONDS (default: 10, or one interval for plain text)",
	  OPTION_CALLS(set_window) },
	{ 0, "stdio", NULL,
	  "print a plain-text table at each update, instead of opening the interactive browser",
	  OPTION_SETS(struct display_settings, stdio) },
	{ 0 },
};

static struct error *top(struct display_settings *display, int *status)
{
	struct top_settings *settings = &display->top;
	struct target *target = &settings->live.target;
	SCOPED(drop_error) struct error *no_screen = screen_check();
	bool is_plain = display->stdio || no_screen;

	if (time_ranges_have_percentages(&settings->view.rules.times))
		return error_new(
			ERROR_USAGE,
			"--time cannot take percentages in top, because the run's length is not known yet; give --time as offsets from the start, such as +2s,+5s");
	TRY(time_ranges_add_dates(&settings->view.rules.times, clock_wall_ns(),
				  clock_wall_ns() + NS_PER_S * 12 * 3600));
	TRY(view_refuse_tree_function(&settings->view));
	target->whole_machine |= !settings->live.command && !target_is_named(target);
	settings->delay_ns = settings->delay_ns ?: is_plain ? 2 * NS_PER_S : NS_PER_S;
	settings->window_ns = settings->window_ns ?: is_plain ? 1 : DEFAULT_WINDOW_NS;
	settings->view.rules.keeps_all_frames = !is_plain;
	settings->view.rules.also_passes = is_plain ? 0 : LOCK_EVENT_KINDS;
	return is_plain ? top_print(settings, status) : top_browse(settings, status);
}

struct error *cmd_top(int argc, char **argv, int *status)
{
	struct display_settings display = { 0 };
	struct top_settings *settings = &display.top;
	const struct option_group groups[] = {
		{ "Events", event_options, &settings->live },
		{ "Sampling and labels", what_options, &settings->live },
		{ "Target (default: COMMAND and its descendants, or else the whole machine)",
		  who_options, &settings->live },
		{ "View", view_options, &settings->view },
		{ "Display", display_options, &display },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [[--] COMMAND...]\n\nShows a live profile of CPU time or any other event. In the browser, ? lists the keys.",
		.groups = groups,
		.max_operands = OPERANDS_ARE_COMMAND
	};
	struct error *err = command_line_parse(&line, argc, argv);

	settings->live.command = line.operand_count ? line.operands : NULL;
	if (!err && !line.helped)
		err = top(&display, status);
	live_settings_release(&settings->live);
	view_settings_release(&settings->view);
	return err;
}
