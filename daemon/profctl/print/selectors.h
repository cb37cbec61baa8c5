/* A question's selectors, told back as the options that give them. */
#pragma once

#include "query/question.h"

/*
 * The options that choose the source and the samples, but for the range and the event. Each is a
 * list of its words. NULL if memory runs out.
 */
json_t *options_json(const struct question *question);

/* Adds --since and --until, or with @prefix "--base-" those of diff. Returns 0 or -ENOMEM. */
int add_range_options(json_t *options, const char *prefix, const struct question *question);

/*
 * A line that names @answer's selectors, and says what share of the range they pass; nothing if
 * it has none. A graph is passed on without its command. Gives an exit status.
 */
int write_selection(FILE *out, const struct answer *answer, const char *prefix);
