/* What the screen is showing, and the views that led there. */
#pragma once

#include "profctl/print/rows.h"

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

struct view_stack {
	struct view views[MAX_VIEWS];
	size_t n;
};

extern const struct tab {
	const char *name;
	struct grouping by;
} tabs[N_TABS];

static inline struct view *current_view(struct view_stack *stack)
{
	return &stack->views[stack->n - 1];
}

/* The new view has the current one's labels, and @labels if not NULL. Returns 0 or -ENOMEM. */
int view_stack_push(struct view_stack *stack, enum view_kind kind, const char *subject,
		    json_t *labels);
void view_stack_pop(struct view_stack *stack);

/* Goes back to the innermost list, and groups it anew. */
void view_stack_choose_tab(struct view_stack *stack, size_t tab);

/* The tab that the innermost list is like, or N_TABS. */
size_t view_stack_tab(const struct view_stack *stack);

bool view_needs_threads(const struct view *view);

/* For CLEANUP(view_stack_release). */
void view_stack_release_cleanup(struct view_stack *stack);
