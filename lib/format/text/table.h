/*
 * Tables for a terminal. The rows are the JSON objects that --json prints, so that the two cannot
 * disagree, and a column says how to show one of their fields.
 */
#pragma once

#include "base/text/escape.h"
#include "profile/profile.h"

enum cell_type {
	CELL_COUNT,
	CELL_DECIMAL,
	CELL_SHARE,
	CELL_SHARE_CHANGE, /* with its sign */
	CELL_WEIGHT,
	CELL_RATE,
	CELL_CHANGE, /* a rate with its sign */

	/* The rest are text, and are aligned left. */
	CELL_LABEL,	/* the field is in the row's "labels" */
	CELL_FUNCTION,	/* marked by the row's "kind" */
	CELL_FILE_NAME, /* a path, less its directory */
	CELL_PATH,
	CELL_BREAKDOWN, /* an object of counts, shown as shares */
	CELL_NOISE,	/* a boolean */
};

struct column {
	const char *field;
	const char *heading; /* shown in capitals */
	enum cell_type type;
};

enum {
	MAX_COLUMNS = 16,
};

struct table {
	struct column columns[MAX_COLUMNS];
	size_t n_columns;
	enum event_unit unit; /* of weights and rates */
};

void table_add_column(struct table *table, const char *field, const char *heading,
		      enum cell_type type);

/* Cuts the widest text until a line fits in @width, as far as it stays readable. */
void table_write(FILE *out, const struct table *table, const json_t *rows, size_t width);

/* What follows a function's name in a table: " (inlined)", or nothing. */
const char *kind_remark(const char *kind_name);
