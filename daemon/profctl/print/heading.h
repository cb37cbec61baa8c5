/* What every report opens with: its range, its CPU time, its losses, and why it may be empty. */
#pragma once

#include "query/question.h"

#define BEFORE_PREFIX "Before: "
#define AFTER_PREFIX "After:  "

/* Whole lines, each after @prefix. The caller frees them. NULL if memory runs out. */
char *report_caption(const struct answer *answer, const char *prefix);

/* Prints the caption on stderr, and the reason if there are no samples. */
void report_open(const struct selection *selection, const struct answer *answer,
		 const char *prefix);

/* ask(), about the source and range of the selectors, and then report_open(). */
int report_begin(struct selection *selection, struct question question, struct answer *ret);

/* The same facts as JSON. */
json_t *report_summary(const struct selection *selection, const struct answer *answer);

/* An imported profile may have no times, and then has no rates. */
static inline bool has_cores(const struct summary *summary)
{
	return summary->unit == UNIT_CPU_NS && summary->covered_ns;
}

/* The cores that @weight kept busy for @covered_ns, or NULL if it is not CPU time. */
json_t *cores_json(uint64_t weight, int64_t covered_ns, enum event_unit unit);
