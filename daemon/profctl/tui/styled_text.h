/* Text on a curses screen. Whatever it holds, it stays text, and within its line. */
#pragma once

#include <curses.h>

#include "base/macro.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_BAND,
	STYLE_CURSOR,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_KERNEL,
	STYLE_INLINED,
	N_STYLES,
};

/* Once curses has started. Without colours, styles differ as far as they must. */
void prepare_styles(void);

struct screen_position {
	int y;
	int x;
	bool is_inverse; /* every style gives way to the cursor's */
};

/* These move @at on. The text is cut to @width, or to the screen. */
void draw_text(struct screen_position *at, enum style style, const char *raw);
void draw_text_left(struct screen_position *at, enum style style, const char *raw, int width);
void draw_text_right(struct screen_position *at, enum style style, const char *raw, int width);

/* Writes each line of @raw, broken between words, above the row @limit. */
void draw_text_lines(struct screen_position *at, enum style style, const char *raw, int limit);

/* Fills the rest of the line, and goes to the next. */
void draw_line_end(struct screen_position *at, enum style style);
