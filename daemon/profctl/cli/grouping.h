/* What a row of top or diff stands for: labels, and perhaps a function or a file as well. */
#pragma once

#include "analysis/ranking.h"
#include "profctl/print/rows.h"

struct grouping {
	struct key_list labels;
	enum call_identity identity;
};

flag_parser flag_grouping; /* struct grouping */
flag_parser flag_sort;	   /* bool: by total cost, and not by a function's own */

/* Gives an exit status. @base may be NULL. *@ret_ranks starts zeroed. */
int rank_rows(const struct grouping *grouping, const struct profile *profile,
	      const struct profile *base, struct call_tree **ret_tree, ranking *ret_ranks);

/* The self and total costs of @rank, as the fields of a row. */
json_t *costs_json(const struct summary *summary, const struct rank *rank);

/* A row that says what @rank stands for, followed by the fields of @costs, which it takes over. */
json_t *grouped_row(const struct grouping *grouping, const struct call_tree *tree,
		    const struct rank *rank, json_t *costs);

void add_grouping_columns(struct table *table, const struct grouping *grouping);
