/* What every report opens with: its range, its CPU time, its losses, and why it may be empty. */
#pragma once

#include "profctl/cli/selection.h"

#define BEFORE_PREFIX "Before: "
#define AFTER_PREFIX "After:  "

/* Whole lines, each after @prefix. */
void write_caption(FILE *out, const struct answer *answer, const char *prefix);

/* The caption, and the reason if there are no samples. */
void write_heading(FILE *out, const struct answer *answer, const char *prefix);

/* ask(), with its notes and its error written to @out. Gives an exit status. */
int ask_or_fail(FILE *out, const struct question *question, struct answer *ret);

/* The same on stderr for the range of the selectors, and then the heading. @keys may be NULL. */
int ask_selection(const struct selection *selection, const struct key_list *keys,
		  enum stack_need stacks, struct answer *ret);

/* The heading's facts as JSON. */
json_t *summary_json(const struct answer *answer);

/* The cores that @weight kept busy for @covered_ns, or NULL if it is not CPU time. */
json_t *cores_json(uint64_t weight, int64_t covered_ns, enum event_unit unit);
