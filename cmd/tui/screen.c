#include "cmd/tui/screen.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/symbol/short_name.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <term.h>
#include <termios.h>

enum {
	ESCAPE_DELAY_MS = 25,
	DEFAULT = -1
};

static const struct style_def {
	attr_t plain;	    /* attributes on a monochrome terminal */
	attr_t extra;	    /* attributes on a colour terminal */
	short fg, bg;	    /* on a terminal with 8 colours */
	short fg256, bg256; /* on one with 256 */
} style_defs[STYLE_COUNT] = {
	[STYLE_PLAIN] = { 0, 0, DEFAULT, DEFAULT, DEFAULT, DEFAULT },
	[STYLE_STRONG] = { A_BOLD, A_BOLD, DEFAULT, DEFAULT, DEFAULT, DEFAULT },
	[STYLE_FAINT] = { 0, 0, DEFAULT, DEFAULT, 244, DEFAULT },
	[STYLE_BANNER] = { A_REVERSE, A_BOLD, COLOR_WHITE, COLOR_BLUE, 231, 24 },
	[STYLE_TITLES] = { A_UNDERLINE, 0, COLOR_BLACK, COLOR_GREEN, 253, 238 },
	[STYLE_SELECTED] = { A_REVERSE, 0, COLOR_BLACK, COLOR_CYAN, 16, 116 },
	[STYLE_KEY] = { A_BOLD, A_BOLD, COLOR_CYAN, DEFAULT, 38, DEFAULT },
	[STYLE_HOT] = { A_BOLD, A_BOLD, COLOR_RED, DEFAULT, 203, DEFAULT },
	[STYLE_WARM] = { 0, 0, COLOR_GREEN, DEFAULT, 71, DEFAULT },
	[STYLE_BAR] = { 0, 0, COLOR_YELLOW, DEFAULT, 208, DEFAULT },
	[STYLE_WARNING] = { A_BOLD, A_BOLD, COLOR_YELLOW, DEFAULT, 172, DEFAULT },
	[STYLE_FLAME + BOX_PROGRAM * STYLE_SHADES + 0] = { 0, 0, COLOR_BLACK, COLOR_RED, 16, 209 },
	[STYLE_FLAME + BOX_PROGRAM * STYLE_SHADES + 1] = { 0, 0, COLOR_BLACK, COLOR_YELLOW, 16,
							   215 },
	[STYLE_FLAME + BOX_LIBRARY * STYLE_SHADES + 0] = { 0, 0, COLOR_BLACK, COLOR_GREEN, 16,
							   108 },
	[STYLE_FLAME + BOX_LIBRARY * STYLE_SHADES + 1] = { 0, 0, COLOR_BLACK, COLOR_GREEN, 16,
							   114 },
	[STYLE_FLAME + BOX_KERNEL * STYLE_SHADES + 0] = { 0, 0, COLOR_BLACK, COLOR_CYAN, 16, 111 },
	[STYLE_FLAME + BOX_KERNEL * STYLE_SHADES + 1] = { 0, 0, COLOR_BLACK, COLOR_CYAN, 16, 75 },
	[STYLE_FLAME + BOX_JIT * STYLE_SHADES + 0] = { 0, 0, COLOR_BLACK, COLOR_YELLOW, 16, 221 },
	[STYLE_FLAME + BOX_JIT * STYLE_SHADES + 1] = { 0, 0, COLOR_BLACK, COLOR_YELLOW, 16, 185 },
	[STYLE_FLAME + BOX_MANAGED * STYLE_SHADES + 0] = { 0, 0, COLOR_BLACK, COLOR_MAGENTA, 16,
							   183 },
	[STYLE_FLAME + BOX_MANAGED * STYLE_SHADES + 1] = { 0, 0, COLOR_BLACK, COLOR_MAGENTA, 16,
							   140 },
	[STYLE_TRACK + 0] = { 0, 0, COLOR_BLUE, DEFAULT, 33, DEFAULT },
	[STYLE_TRACK + 1] = { 0, 0, COLOR_GREEN, DEFAULT, 71, DEFAULT },
	[STYLE_TRACK + 2] = { 0, 0, COLOR_MAGENTA, DEFAULT, 170, DEFAULT },
	[STYLE_TRACK + 3] = { 0, 0, COLOR_YELLOW, DEFAULT, 178, DEFAULT },
	[STYLE_TRACK + 4] = { 0, 0, COLOR_CYAN, DEFAULT, 44, DEFAULT },
	[STYLE_TRACK + 5] = { 0, 0, COLOR_RED, DEFAULT, 203, DEFAULT },
	[STYLE_FLAME_OUTER] = { 0, 0, COLOR_BLACK, COLOR_WHITE, 16, 250 },
	[STYLE_FLAME_MATCH] = { A_BOLD | A_UNDERLINE, 0, COLOR_WHITE, COLOR_MAGENTA, 231, 127 },
	[STYLE_FLAME_SELECTED] = { A_REVERSE, A_BOLD, COLOR_WHITE, COLOR_BLUE, 231, 25 },
};

/* This is global because the signal handlers need it, and a process has only one terminal. */
static struct {
	SCREEN *screen;
	FILE *keys;
	bool has_colors;
	_Atomic bool is_taken;
	struct termios modes;
	char restore_sequence[256]; /* escape sequences that restore the terminal */
} terminal;

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && text != (const char *)-1 ? text : "";
}

static int open_keys(void)
{
	/* Standard input may be a piped recording, or redirected for the profiled command. */
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
				    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

struct error *screen_check(void)
{
	int status;

	if (!isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE, "standard output is not a terminal; use --stdio");

	SCOPED(drop_fd) int keys = open_keys();

	if (keys < 0)
		return error_new(ERROR_USAGE,
				 "there is no terminal to read keys from; use --stdio");
	if (setupterm(NULL, STDOUT_FILENO, &status) == OK) {
		bool can_move = *capability("cup");

		del_curterm(cur_term);
		if (can_move)
			return NULL;
	}
	return error_new(
		ERROR_USAGE,
		"the terminal '%s' is unknown or cannot show a screen; set TERM, or use --stdio",
		getenv("TERM") ?: "");
}

/* endwin() is not safe in a signal handler. */
static void restore_abruptly(void)
{
	if (!terminal.is_taken)
		return;
	io_write(STDOUT_FILENO, bytes_of(terminal.restore_sequence));
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
}

static void restore_and_die(int number)
{
	int errnum = errno;

	restore_abruptly();
	raise(number);
	errno = errnum;
}

static void install_exit_handlers(void)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP,  SIGQUIT, SIGSEGV, SIGBUS, SIGABRT,
				     SIGFPE, SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction ours = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND }, theirs;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &theirs) && theirs.sa_handler == SIG_DFL)
			sigaction(fatal[i], &ours, NULL);
	atexit(restore_abruptly);
}

static void start_colors(void)
{
	const char *no_color = getenv("NO_COLOR");

	terminal.has_colors = !(no_color && *no_color) && has_colors() && start_color() == OK &&
			      use_default_colors() == OK && COLOR_PAIRS > STYLE_COUNT;
	for (short style = 1; terminal.has_colors && style < STYLE_COUNT; style++) {
		const struct style_def *def = &style_defs[style];

		if (COLORS >= 256)
			init_pair(style, def->fg256, def->bg256);
		else
			init_pair(style, def->fg, def->bg);
	}
}

struct error *screen_open(void)
{
	terminal.keys = fdopen(open_keys(), "r");
	if (!terminal.keys || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return error_advise(error_from_errno(errno, "cannot use the terminal"),
				    "use --stdio");
	install_exit_handlers();
	terminal.screen = newterm(NULL, stdout, terminal.keys);
	if (!terminal.screen)
		return error_new(ERROR_FAILED, "cannot set the terminal up; use --stdio");

	bool has_mouse = mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);

	snprintf(terminal.restore_sequence, sizeof(terminal.restore_sequence), "%s%s%s%s%s",
		 has_mouse ? "\033[?1006;1000l" : "", capability("sgr0"), capability("cnorm"),
		 capability("rmkx"), capability("rmcup"));
	terminal.is_taken = true;
	mouseinterval(0);
	set_escdelay(ESCAPE_DELAY_MS);
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	start_colors();
	return NULL;
}

void screen_close(void)
{
	if (terminal.screen) {
		endwin();
		terminal.is_taken = false;
		delscreen(MOVE(terminal.screen));
	}
	if (terminal.keys)
		fclose(MOVE(terminal.keys));
}

int screen_fd(void)
{
	return fileno(terminal.keys);
}

bool screen_read(struct stroke *out)
{
	wint_t key;
	MEVENT mouse;
	int kind = get_wch(&key);

	if (kind == ERR)
		return false;
	*out = (struct stroke){ .key = kind == KEY_CODE_YES ? -(int)key : (int)key };
	if (out->key != -KEY_MOUSE || getmouse(&mouse) != OK)
		return true;
	out->y = mouse.y;
	out->x = mouse.x;
	if (mouse.bstate & BUTTON1_PRESSED)
		out->key = STROKE_CLICK;
	else if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		out->key = mouse.bstate & BUTTON4_PRESSED ? STROKE_WHEEL_UP : STROKE_WHEEL_DOWN;
	return true;
}

int screen_height(void)
{
	return LINES;
}

int screen_width(void)
{
	return COLS;
}

bool screen_has_colors(void)
{
	return terminal.has_colors;
}

void screen_begin(void)
{
	erase();
}

void screen_end(const struct pen *cursor)
{
	curs_set(cursor != NULL);
	if (cursor)
		move(cursor->y, MIN(cursor->x, COLS - 1));
	refresh();
}

void screen_force_repaint(void)
{
	clearok(curscr, true);
}

struct pen pen_at(int y)
{
	return (struct pen){ y, 0, COLS };
}

static void use_style(enum style style)
{
	if (terminal.has_colors)
		attr_set(style_defs[style].extra, (short)style, NULL);
	else
		attr_set(style_defs[style].plain, 0, NULL);
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	SCOPED(buffer_release) struct buffer fitted = { 0 };

	text_fit(&fitted, text, pen_room(pen));
	use_style(style);
	mvaddstr(pen->y, pen->x, buffer_text(&fitted));
	pen->x += (int)text_width(buffer_text(&fitted));
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	pen_put(pen, style, buffer_text(&text));
}

void pen_fill(struct pen *pen, enum style style)
{
	pen_printf(pen, style, "%*s", pen_room(pen), "");
}

void pen_cell(struct pen *pen, enum style style, const char *text, int width)
{
	struct pen cell = { pen->y, pen->x, MIN(pen->x + width, pen->end) };

	pen_put(&cell, style, text);
	pen_fill(&cell, style);
	pen->x = cell.x;
}

void pen_name(struct pen *pen, enum style style, const char *name, int width)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	short_name(&text, name, MAX(MIN(width, pen_room(pen)), 0));
	pen_cell(pen, style, buffer_text(&text), width);
}

void pen_put_right(struct pen *pen, enum style style, const char *text)
{
	struct pen right = { pen->y, MAX(pen->end - (int)text_width(text), pen->x), pen->end };

	pen->end = right.x;
	pen_put(&right, style, text);
}

void pen_bar(struct pen *pen, enum style style, double percent, int width)
{
	static const char *const parts[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	SCOPED(buffer_release) struct buffer bar = { 0 };
	int eighths = (int)(percent * width * 8 / 100 + 0.5);

	for (; eighths >= 8; eighths -= 8)
		buffer_add_text(&bar, glyph("█", "#"));
	buffer_add_text(&bar, glyph(parts[MAX(eighths, 0)], eighths >= 4 ? "#" : ""));
	pen_cell(pen, style, buffer_text(&bar), width);
}
