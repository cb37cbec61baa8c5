/* What the live table is showing, and the views that led there. */
#pragma once

#include "profctl/cli/grouping.h"

enum {
	MAX_VIEWS = 64, /* beyond that, a step in replaces the innermost */
	FILTER_SIZE = 128,
	N_TABS = 5,
};

enum view_kind {
	VIEW_LIST,
	VIEW_CALLS,
	VIEW_LINES,
};

struct view {
	enum view_kind kind;
	const struct grouping *by; /* by function, unless it is a list */
	json_t *labels;		   /* only samples with these count; an object of strings */
	char *subject; /* the function; for a list, the file that it is limited to, or NULL */
	char filter[FILTER_SIZE];
	uint64_t chosen; /* the identity of the row that the cursor follows, or 0 */
	size_t cursor;
	size_t first_shown;
};

struct trail {
	struct view views[MAX_VIEWS];
	size_t n;
};

extern const struct tab {
	const char *name;
	struct grouping by;
} tabs[N_TABS];

static inline struct view *current_view(struct trail *trail)
{
	return &trail->views[trail->n - 1];
}

/* The new view has the current one's labels, and @labels if not NULL. Returns 0 or -ENOMEM. */
int trail_push(struct trail *trail, enum view_kind kind, const char *subject, json_t *labels);
void trail_pop(struct trail *trail);

/* Goes back to the innermost list, and groups it anew. */
void trail_choose_tab(struct trail *trail, size_t tab);

/* The tab that the innermost list is like, or N_TABS. */
size_t trail_tab(const struct trail *trail);

bool view_needs_threads(const struct view *view);

/* For CLEANUP(trail_release). */
void trail_release_cleanup(struct trail *trail);
