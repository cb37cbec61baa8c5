/* Rows by total, in which a chain of callers with the same samples is one. */
#pragma once

#include "profctl/print/rows.h"

bool shows_chains(const struct row_options *options, const struct grouping *by);

/*
 * Sets *@ret to the ends of the chains in @all, if those are fewer and the options allow it.
 * *@ret starts zeroed, and is released in any case. Returns 0 or -ENOMEM.
 */
int join_chains(const struct row_options *options, const struct grouping *by, const ranking *all,
		ranking *ret);

/* Gives @row the rest of the chain that ends in @rank. Returns an exit status. */
int add_callers(json_t *row, const struct call_tree *tree, const ranking *all,
		const struct rank *rank);

void add_callers_column(struct table *table);
