/* The sections of query/annotation.h as text, for annotate and for top -f. */
#pragma once

#include "profctl/print/rows.h"

/* A section's source file, or else its binary. */
const char *section_title(const json_t *section);

/* What a row has in its two columns: a line's number and text, or an address and its line. */
struct row_text {
	char place[24];
	const char *text;
};
struct row_text annotation_row_text(const json_t *row);

/* Whether lines are left out between row @index of @rows and the one before. */
bool follows_gap(const json_t *rows, size_t index);
