/* The pressure charts and explain's findings, for a page's axis of time. */
#pragma once

#include "format/web/page.h"
#include "query/question.h"

/*
 * Adds what there is for the range and the units of @question. @totals tells which measures the
 * range has. A failure prints, and gives an exit status.
 */
int add_incident(struct page *page, const struct question *question, const struct profile *totals,
		 const struct heat_grid *grid);
