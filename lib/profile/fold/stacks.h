/* Shortens rare stacks, and ranks what is rare. */
#pragma once

#include "profile/profile.h"

/*
 * Zeroes all but the @budget highest of @scores. Of near equals, the earliest stay. Returns a score
 * above all that it zeroed.
 */
float keep_highest(float *scores, size_t n, size_t budget);

/* By labels, the samples that have a stack, or else the tallied ones. Never 0 for those in use. */
float *count_by_labels(const struct profile *profile, bool tallies);

/*
 * Keeps the @n_nodes heaviest nodes, and folds each stack that needs another: see fold.h. With
 * @keeps_leaves, even a rare leaf stays, so that every function keeps all its own time.
 */
int fold_stacks(struct profile *profile, size_t n_nodes, bool keeps_leaves);
