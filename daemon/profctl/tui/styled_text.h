/* Text on a curses screen. Whatever it holds, it stays text, and within its line. */
#pragma once

#include <curses.h>

#include "base/macro.h"

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_BAND,
	INK_CURSOR,
	INK_ACCENT,
	INK_GOOD,
	INK_WARM,
	INK_HOT,
	INK_KERNEL,
	INK_INLINED,
	N_INKS,
};

/* Once curses has started. Without colours, inks differ as far as they must. */
void prepare_inks(void);

struct pen {
	int y;
	int x;
	bool is_inverse; /* every ink gives way to the cursor's */
};

/* These move the pen on. The text is cut to @width, or to the screen. */
void pen_write(struct pen *pen, enum ink ink, const char *raw);
void pen_write_left(struct pen *pen, enum ink ink, const char *raw, int width);
void pen_write_right(struct pen *pen, enum ink ink, const char *raw, int width);

/* Writes each line of @raw, broken between words, above the row @limit. */
void pen_write_lines(struct pen *pen, enum ink ink, const char *raw, int limit);

/* Fills the rest of the line, and goes to the next. */
void pen_end_line(struct pen *pen, enum ink ink);
