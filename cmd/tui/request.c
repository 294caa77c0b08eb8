#include "cmd/tui/request.h"

#include "cmd/tui/screen.h"

#include <curses.h>

#define CONTROL(letter) ((letter)&0x1f)

/* clang-format off */
const struct request_info requests[REQUEST_COUNT] = {
	[REQUEST_UP] = { "Moving", { -KEY_UP, 'k' }, "Up k", "move up; in the flame graph, move to the caller" },
	[REQUEST_DOWN] = { NULL, { -KEY_DOWN, 'j' }, "Down j", "move down; in the flame graph, move to the widest callee" },
	[REQUEST_PAGE_UP] = { NULL, { -KEY_PPAGE, CONTROL('b') }, "PgUp ^B", "move up one page" },
	[REQUEST_PAGE_DOWN] = { NULL, { -KEY_NPAGE, CONTROL('f'), ' ' }, "PgDn ^F Space", "move down one page" },
	[REQUEST_FIRST] = { NULL, { -KEY_HOME }, "Home", "move to the first row" },
	[REQUEST_LAST] = { NULL, { -KEY_END }, "End", "move to the last row" },
	[REQUEST_LEFT] = { NULL, { -KEY_LEFT, '-' }, "Left -", "collapse a branch; in the flame graph, move left" },
	[REQUEST_RIGHT] = { NULL, { -KEY_RIGHT }, "Right", "expand a branch; in the flame graph, move right" },
	[REQUEST_TOGGLE] = { NULL, { '+' }, "+", "expand or collapse the selected branch" },
	[REQUEST_EXPAND_ALL] = { NULL, { 'E', '*' }, "E *", "expand all branches, or collapse them again" },
	[REQUEST_ENTER] = { NULL, { '\r', '\n', -KEY_ENTER }, "Enter", "show a function's callers, filter by a label, thread or module, or zoom in on a box of the flame graph" },
	[REQUEST_BACK] = { NULL, { STROKE_ESCAPE, -KEY_BACKSPACE, 0x7f, '\b' }, "Esc Backspace", "step back out of a search, zoom, view or filter" },

	[REQUEST_FUNCTIONS] = { "Views", { '1' }, "1", "show functions, with their self and total cost" },
	[REQUEST_CALLERS] = { NULL, { '2', 'c' }, "2 c", "show the callers of the selected function" },
	[REQUEST_CALLEES] = { NULL, { '3', 'C' }, "3 C", "show the callees of the selected function" },
	[REQUEST_SOURCE] = { NULL, { '4', 'a' }, "4 a", "show the source lines of the selected function" },
	[REQUEST_FLAME] = { NULL, { '5', 'F' }, "5 F", "show the flame graph" },
	[REQUEST_LABELS] = { NULL, { '6', 'l' }, "6 l", "show cost by label, including markers' named arguments" },
	[REQUEST_THREADS] = { NULL, { '7', 't' }, "7 t", "show cost by process and thread" },
	[REQUEST_MODULES] = { NULL, { '8', 'd' }, "8 d", "show cost by module (program or library)" },
	[REQUEST_TALLY] = { NULL, { '9' }, "9", "show counts and latencies of the calls timed with --span" },
	[REQUEST_LOCKS] = { NULL, { '0', 'L' }, "0 L", "show contended locks, with their holders and waiters" },
	[REQUEST_MESSAGES] = { NULL, { 'o' }, "o", "show warnings, and the profiled command's output" },
	[REQUEST_TIMELINE] = { NULL, { 'v' }, "v", "show what each thread did when; + starts a range, and Enter keeps that or the thread" },
	[REQUEST_EVENTS] = { NULL, { 'P' }, "P", "pick an event from a list" },

	[REQUEST_SEARCH] = { "Searching, filtering and sorting", { '/', -KEY_F(3) }, "/ F3", "search the current view as you type" },
	[REQUEST_NEXT] = { NULL, { 'n' }, "n", "move to the next search match, or else the next line with cost" },
	[REQUEST_PREVIOUS] = { NULL, { 'N' }, "N", "move to the previous match, or else the previous line with cost" },
	[REQUEST_WHERE] = { NULL, { '\\', -KEY_F(4) }, "\\ F4", "filter every view by a condition, as --where does" },
	[REQUEST_HIDE_IDLE] = { NULL, { 'I' }, "I", "filter out sleeps, and waits for work to arrive" },
	[REQUEST_SORT] = { NULL, { 's', -KEY_F(6) }, "s F6", "sort by self cost, total cost or name, in turn" },
	[REQUEST_GROUP] = { NULL, { 'g' }, "g", "group rows by function, line, command or each label, in turn" },
	[REQUEST_GROUP_BY] = { NULL, { 'G' }, "G", "group rows by keys that you type, as -s does" },
	[REQUEST_EVENT] = { NULL, { '\t', 'e' }, "Tab e", "switch to the next event" },
	[REQUEST_FRAMES] = { NULL, { 'm' }, "m", "show mixed, all, native or managed frames, in turn" },
	[REQUEST_INSTRUCTIONS] = { NULL, { 'i' }, "i", "show the selected function's instructions, or its source lines again" },
	[REQUEST_INLINES] = { NULL, { 'x' }, "x", "charge inlined code to the function that holds it, or show it again" },

	[REQUEST_PAUSE] = { "While sampling", { 'p', 'f', 'Z' }, "p f Z", "pause the screen or resume it; sampling continues meanwhile" },
	[REQUEST_TOTALS] = { NULL, { 'T' }, "T", "switch between totals since the start and recent samples" },
	[REQUEST_RESET] = { NULL, { 'z' }, "z", "reset all figures to zero" },
	[REQUEST_SAVE] = { NULL, { 'w' }, "w", "save the samples that are shown as a recording" },

	[REQUEST_REDRAW] = { "Other", { CONTROL('l') }, "^L", "redraw the screen" },
	[REQUEST_HELP] = { NULL, { '?', 'h', -KEY_F(1) }, "? h F1", "show this list of keys" },
	[REQUEST_QUIT] = { NULL, { 'q', 'Q', -KEY_F(10) }, "q F10", "quit" },
};
/* clang-format on */

enum request request_for_key(int key)
{
	for (enum request request = REQUEST_NONE; key && request < REQUEST_COUNT; request++)
		for (size_t i = 0; i < ARRAY_SIZE(requests[request].keys); i++)
			if (requests[request].keys[i] == key)
				return request;
	return REQUEST_NONE;
}
