#include "format/text/table.h"

#include <assert.h>
#include <ctype.h>

#include "analysis/summary.h"
#include "format/text/units.h"

enum {
	GAP = 2,
	MIN_CUT_WIDTH = 16,
	SCRATCH_SIZE = 256,
};

struct cell {
	const char *text;
	const char *remark; /* never cut */
};

void table_add_column(struct table *table, const char *field, const char *heading,
		      enum cell_type type)
{
	assert(table->n_columns < MAX_COLUMNS);
	table->columns[table->n_columns++] = (struct column){ field, heading, type };
}

const char *kind_remark(const char *kind_name)
{
	if (strcmp(kind_name, "inlined") == 0)
		return " (inlined)";
	if (strcmp(kind_name, "kernel") == 0)
		return " (kernel)";
	return strcmp(kind_name, "jit") == 0 ? " (JIT)" : "";
}

static bool is_text(enum cell_type type)
{
	return type >= CELL_LABEL;
}

static struct quantity number_text(const json_t *value, enum cell_type type, enum event_unit unit)
{
	struct quantity decimal;
	switch (type) {
	case CELL_COUNT:
		return count_text(json_integer_value(value));
	case CELL_SHARE:
		return percent_text(json_number_value(value));
	case CELL_SHARE_CHANGE:
		snprintf(decimal.text, sizeof(decimal.text), "%+.1f%%",
			 100 * json_number_value(value));
		return decimal;
	case CELL_WEIGHT:
		return weight_text(json_integer_value(value), unit);
	case CELL_RATE:
		return rate_text(json_number_value(value), unit);
	case CELL_CHANGE:
		return change_text(json_number_value(value), unit);
	default:
		snprintf(decimal.text, sizeof(decimal.text), "%.1f", json_number_value(value));
		return decimal;
	}
}

/* A bare rate is in cores. */
static const char *number_suffix(enum cell_type type, enum event_unit unit)
{
	return (type == CELL_RATE || type == CELL_CHANGE) && unit != UNIT_CPU_NS ? rate_suffix(unit)
										 : "";
}

static const char *breakdown_text(json_t *counts, char scratch[SCRATCH_SIZE])
{
	const char *name;
	json_t *count;
	uint64_t sum = 0;
	json_object_foreach(counts, name, count)
		sum += json_integer_value(count);

	size_t length = 0;
	json_object_foreach(counts, name, count)
		if (length < SCRATCH_SIZE)
			length += snprintf(
				scratch + length, SCRATCH_SIZE - length, "%s%s %s",
				length ? ", " : "", name,
				percent_text(share_of(json_integer_value(count), sum)).text);
	return length ? scratch : "-";
}

static struct cell get_cell(const struct table *table, const struct column *column,
			    const json_t *row, char scratch[SCRATCH_SIZE])
{
	const json_t *owner = column->type == CELL_LABEL ? json_object_get(row, "labels") : row;
	json_t *value = json_object_get(owner, column->field);
	if (!value || json_is_null(value))
		return (struct cell){ "-", "" };

	const char *text = json_string_value(value);
	switch (column->type) {
	case CELL_LABEL:
	case CELL_PATH:
		return (struct cell){ text, "" };
	case CELL_FUNCTION:
		return (struct cell){ text, kind_remark(json_string_value(
						    json_object_get(row, "kind"))) };
	case CELL_FILE_NAME:
		return (struct cell){ basename(text), "" };
	case CELL_BREAKDOWN:
		return (struct cell){ breakdown_text(value, scratch), "" };
	case CELL_NOISE:
		return (struct cell){ json_is_true(value) ? "noise" : "", "" };
	default:
		snprintf(scratch, SCRATCH_SIZE, "%s%s",
			 number_text(value, column->type, table->unit).text,
			 number_suffix(column->type, table->unit));
		return (struct cell){ scratch, "" };
	}
}

static void measure(const struct table *table, const json_t *rows, size_t limit, size_t *widths)
{
	size_t total = 0;
	for (size_t i = 0; i < table->n_columns; i++) {
		widths[i] = text_width(table->columns[i].heading);
		for (size_t j = 0; j < json_array_size(rows); j++) {
			char scratch[SCRATCH_SIZE];
			struct cell cell = get_cell(table, &table->columns[i],
						    json_array_get(rows, j), scratch);
			size_t width = text_width(cell.text) + strlen(cell.remark);
			widths[i] = MAX(widths[i], width);
		}
		total += widths[i] + (i ? GAP : 0);
	}

	for (; total > limit; total--) {
		size_t *widest = NULL, *name = NULL;
		for (size_t i = 0; i < table->n_columns; i++) {
			/* The name is what the reader came for, so it gives way last. */
			bool yields = is_text(table->columns[i].type) && widths[i] > MIN_CUT_WIDTH;
			bool is_name = table->columns[i].type == CELL_FUNCTION;
			if (yields && is_name)
				name = &widths[i];
			else if (yields && (!widest || widths[i] > *widest))
				widest = &widths[i];
		}
		widest = widest ?: name;
		if (!widest)
			break;
		--*widest;
	}
}

/* *@padding is owed from the cells before, and is written only if something follows it. */
static void write_cell(FILE *out, struct cell cell, enum cell_type type, size_t width,
		       size_t *padding)
{
	size_t used = 0;
	if (*cell.text) {
		size_t indent = is_text(type) ? 0 : width - text_width(cell.text);
		fprintf(out, "%*s", (int)(*padding + indent), "");
		used = indent + strlen(cell.remark) +
		       text_write_cut(out, cell.text, TEXT_LINE, width - strlen(cell.remark));
		fputs(cell.remark, out);
		*padding = 0;
	}
	*padding += width - used + GAP;
}

void table_write(FILE *out, const struct table *table, const json_t *rows, size_t width)
{
	size_t widths[MAX_COLUMNS], padding = 0;
	char scratch[SCRATCH_SIZE];
	measure(table, rows, width, widths);

	for (size_t i = 0; i < table->n_columns; i++) {
		snprintf(scratch, sizeof(scratch), "%s", table->columns[i].heading);
		for (char *letter = scratch; *letter; letter++)
			*letter = (char)toupper((unsigned char)*letter);
		write_cell(out, (struct cell){ scratch, "" }, table->columns[i].type, widths[i],
			   &padding);
	}
	fputc('\n', out);

	for (size_t j = 0; j < json_array_size(rows); j++) {
		padding = 0;
		for (size_t i = 0; i < table->n_columns; i++) {
			const struct column *column = &table->columns[i];
			write_cell(out, get_cell(table, column, json_array_get(rows, j), scratch),
				   column->type, widths[i], &padding);
		}
		fputc('\n', out);
	}
}
