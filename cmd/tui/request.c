#include "cmd/tui/request.h"

#include "cmd/tui/screen.h"

#include <curses.h>

#define CONTROL(letter) ((letter)&0x1f)

/* clang-format off */
const struct request_info requests[REQUEST_COUNT] = {
	[REQUEST_UP] = { "Moving", { -KEY_UP, 'k' }, "Up k", "up; in the flame graph, to the caller" },
	[REQUEST_DOWN] = { NULL, { -KEY_DOWN, 'j' }, "Down j", "down; in the flame graph, to the widest callee" },
	[REQUEST_PAGE_UP] = { NULL, { -KEY_PPAGE, CONTROL('b') }, "PgUp ^B", "a page up" },
	[REQUEST_PAGE_DOWN] = { NULL, { -KEY_NPAGE, CONTROL('f'), ' ' }, "PgDn ^F Space", "a page down" },
	[REQUEST_FIRST] = { NULL, { -KEY_HOME }, "Home", "to the first row" },
	[REQUEST_LAST] = { NULL, { -KEY_END }, "End", "to the last row" },
	[REQUEST_LEFT] = { NULL, { -KEY_LEFT, '-' }, "Left -", "close a branch; to the box on the left" },
	[REQUEST_RIGHT] = { NULL, { -KEY_RIGHT }, "Right", "open a branch; to the box on the right" },
	[REQUEST_TOGGLE] = { NULL, { '+' }, "+", "open or close a branch" },
	[REQUEST_EXPAND_ALL] = { NULL, { 'E', '*' }, "E *", "open all branches, or close them again" },
	[REQUEST_ENTER] = { NULL, { '\r', '\n', -KEY_ENTER }, "Enter", "a function's callers; filter to a label, thread or module; zoom" },
	[REQUEST_BACK] = { NULL, { STROKE_ESCAPE, -KEY_BACKSPACE, 0x7f, '\b' }, "Esc Backspace", "step back out of a search, zoom, view or filter" },

	[REQUEST_FUNCTIONS] = { "Views", { '1' }, "1", "functions, with self and total cost" },
	[REQUEST_CALLERS] = { NULL, { '2', 'c' }, "2 c", "callers of the selected function" },
	[REQUEST_CALLEES] = { NULL, { '3', 'C' }, "3 C", "callees of the selected function" },
	[REQUEST_SOURCE] = { NULL, { '4', 'a' }, "4 a", "source lines of the selected function" },
	[REQUEST_FLAME] = { NULL, { '5', 'F' }, "5 F", "flame graph" },
	[REQUEST_LABELS] = { NULL, { '6', 'l' }, "6 l", "labels, and a marker's named arguments" },
	[REQUEST_THREADS] = { NULL, { '7', 't' }, "7 t", "processes and threads" },
	[REQUEST_MODULES] = { NULL, { '8', 'd' }, "8 d", "programs and libraries" },
	[REQUEST_TALLY] = { NULL, { '9' }, "9", "the tally of spans: their calls and times" },
	[REQUEST_MESSAGES] = { NULL, { 'o' }, "o", "warnings, and the command's output" },

	[REQUEST_SEARCH] = { "Choosing", { '/', -KEY_F(3) }, "/ F3", "search as you type" },
	[REQUEST_NEXT] = { NULL, { 'n' }, "n", "to the next match, or the next line with cost" },
	[REQUEST_PREVIOUS] = { NULL, { 'N' }, "N", "to the previous one" },
	[REQUEST_WHERE] = { NULL, { '\\', -KEY_F(4) }, "\\ F4", "filter every view by a condition, as --where does" },
	[REQUEST_SORT] = { NULL, { 's', -KEY_F(6) }, "s F6", "sort by self, total or name" },
	[REQUEST_GROUP] = { NULL, { 'g' }, "g", "group by function, line, command or each label in turn" },
	[REQUEST_GROUP_BY] = { NULL, { 'G' }, "G", "group by any keys, as -s does" },
	[REQUEST_EVENT] = { NULL, { '\t', 'e' }, "Tab e", "the next event" },

	[REQUEST_PAUSE] = { "While sampling", { 'p', 'f', 'Z' }, "p f Z", "pause the screen, or go on; sampling never stops" },
	[REQUEST_TOTALS] = { NULL, { 'T' }, "T", "totals since the start, or the recent window" },
	[REQUEST_RESET] = { NULL, { 'z' }, "z", "reset all figures to zero" },
	[REQUEST_SAVE] = { NULL, { 'w' }, "w", "write what is shown as a recording" },

	[REQUEST_REDRAW] = { "Other", { CONTROL('l') }, "^L", "draw the screen again" },
	[REQUEST_HELP] = { NULL, { '?', 'h', -KEY_F(1) }, "? h F1", "this help" },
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
