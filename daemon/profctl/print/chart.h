/* A timeline as a chart of plain text, which survives being pasted into a ticket. */
#pragma once

#include "analysis/timeline.h"
#include "query/question.h"

/* Each series needs a letter, so a timeline for a chart may have no more. */
enum {
	MAX_CHART_SERIES = 26,
};

void print_chart(const struct timeline *timeline, int64_t step_ns,
		 const struct sample_groups *groups, const struct answer *answer);
