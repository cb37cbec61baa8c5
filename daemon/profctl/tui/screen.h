/* Drawing the screen. */
#pragma once

#include "profctl/tui/state.h"
#include "profctl/tui/styled_text.h"

/* Also scrolls the current view to its cursor. */
void draw_screen(struct tui *tui);

/* Says, over what is on the screen, that an answer is awaited. */
void draw_reading(const struct tui *tui);

/* The headings and the rows, above the screen's row @limit. */
void draw_table(struct screen_position *at, struct tui *tui, int limit);
