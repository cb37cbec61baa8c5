/*
 * Finds rows and index entries by looking at every page in use, so that it needs neither the schema
 * nor the trees above them. Nothing says which table a row is of, or that its values are true.
 */
#pragma once

#include "store/salvage/pages.h"

enum {
	MAX_ROW_COLUMNS = 8
};

struct row {
	bool is_index_entry;
	int64_t id; /* of a table's row; that of an index entry is its last value */
	size_t n_columns;
	int64_t values[MAX_ROW_COLUMNS]; /* 0 for a NULL or a blob */
	const uint8_t *blob;		 /* in the last column, or NULL */
	size_t blob_size;
};

/* Stops at the first error that @visit returns. */
int rows_find(const struct pages *pages, int (*visit)(void *context, const struct row *row),
	      void *context);
