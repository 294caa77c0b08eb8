/* The terminal: taking it over, giving it back, and drawing text that always fits. */
#pragma once

#include "cmd/tui/glyph.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/profile/code_kind.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_BANNER,
	STYLE_TITLES,
	STYLE_SELECTED,
	STYLE_KEY,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_BAR,
	STYLE_WARNING,
	/* The boxes of a flame graph. Each kind has this many shades. */
	STYLE_SHADES = 2,
	STYLE_FLAME = STYLE_WARNING + 1,
	STYLE_FLAME_OUTER = STYLE_FLAME + BOX_OTHER * STYLE_SHADES,
	STYLE_FLAME_MATCH,
	STYLE_FLAME_SELECTED,
	STYLE_TRACK, /* for the values of a label in the timeline */
	STYLE_TRACK_COLOURS = 6,
	STYLE_COUNT = STYLE_TRACK + STYLE_TRACK_COLOURS
};

/* Where the next text goes on one line of the screen. Nothing is drawn at or beyond `end`. */
struct pen {
	int y, x, end;
};

/* A key or a click. Keys that are not characters have their ncurses number, negated. */
struct stroke {
	int key;
	int y, x;
};

enum {
	STROKE_ESCAPE = 27,
	STROKE_WHEEL_UP = -1,
	STROKE_WHEEL_DOWN = -2,
	STROKE_CLICK = -3,
};

/* Fails, with the reason, if standard output is not a terminal that can show the browser. */
struct error *screen_check(void);

/* Starts ncurses. From here on, any signal that ends prof restores the terminal first. */
struct error *screen_open(void);
void screen_close(void);

/* The descriptor to poll for keys and mouse events. */
int screen_fd(void);

/* Returns false if no input is waiting. */
bool screen_read(struct stroke *out);

int screen_height(void);
int screen_width(void);
bool screen_has_colors(void);

void screen_begin(void);

/* Shows what was drawn, with the cursor at `cursor` or hidden. */
void screen_end(const struct pen *cursor);

/* Makes the next screen_end() repaint everything, in case another process wrote to the terminal. */
void screen_force_repaint(void);

struct pen pen_at(int y);

static inline int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

/* All text must have been through text_escape(). */
void pen_put(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);

/* Draws `text` padded or truncated to exactly `width` columns. */
void pen_cell(struct pen *pen, enum style style, const char *text, int width);

/*
 * Like pen_cell() for a function's name, which is abbreviated by short_name() if it is too long.
 */
void pen_name(struct pen *pen, enum style style, const char *name, int width);

/* Draws at the right end, and leaves the pen only the room before it. */
void pen_put_right(struct pen *pen, enum style style, const char *text);

void pen_bar(struct pen *pen, enum style style, double percent, int width);
void pen_fill(struct pen *pen, enum style style);
