/* Drawing the live table. */
#pragma once

#include "profctl/tui/state.h"
#include "profctl/tui/styled_text.h"

/* Also scrolls the current view to its cursor. */
void draw_screen(struct live *live);

/* Says, over what is on the screen, that an answer is awaited. */
void draw_reading(const struct live *live);

/* The headings and the rows, above the screen's row @limit. */
void draw_sheet(struct pen *pen, struct live *live, int limit);
