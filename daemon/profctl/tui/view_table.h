/* The rows of one view, ready to draw. */
#pragma once

#include "profctl/tui/view.h"

enum {
	MAX_CELLS = MAX_KEYS + 2,
	MAX_SHARES = 2,
};

enum row_role {
	ROW_ITEM,
	ROW_SUBJECT, /* where the cursor starts */
	ROW_HEADING, /* the cursor skips it; its cells are a title and perhaps a note */
};

struct row {
	enum row_role role;
	double shares[MAX_SHARES];
	uint64_t weight;
	const char *cells[MAX_CELLS]; /* borrowed from the table; the last is the name */
	uint32_t kind;		      /* of the function, or CALL_GROUP */
	uint32_t function;	      /* in the tree, or 0 */
	uint32_t group;
	size_t n_callers;  /* that have the same samples, and so no row */
	uint64_t identity; /* the same in the next table */
};

struct row_order {
	bool by_total;
	bool by_name;
};

struct view_table {
	ARRAY(struct row) rows;
	size_t n_unfiltered;
	const char *share_headings[MAX_SHARES];
	size_t n_shares;
	size_t main_share; /* the one that ranks the rows, and that the bars show */
	const char *cell_headings[MAX_CELLS];
	size_t n_cells;
	struct call_tree *tree;
	json_t *texts; /* keeps alive what the cells borrow, besides the tree */
};

/* Replaces what @table holds. Returns 0 or -ENOMEM. */
int view_table_fill(struct view_table *table, const struct profile *profile,
		    const struct view *view, struct row_order order);

/* For CLEANUP(view_table_release). */
void view_table_release_cleanup(struct view_table *table);
