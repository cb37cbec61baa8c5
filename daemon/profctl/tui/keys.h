/* What the keys do. */
#pragma once

#include "profctl/tui/state.h"

enum {
	MAX_KEYS_PER_BINDING = 5
};

extern const struct binding {
	int keys[MAX_KEYS_PER_BINDING];
	int (*act)(struct tui *tui, int key);
	const char *name; /* NULL after the last */
	const char *help;
	const char *hint; /* for the bottom line, or NULL */
} bindings[];

/* @key is from getch(). Returns 0 or -ENOMEM. */
int press_key(struct tui *tui, int key);

/* Puts the cursor of the current view on its row in a new table. */
void place_cursor(struct tui *tui);
