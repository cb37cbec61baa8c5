/*
 * Summaries: a profile cut down to a bounded size, with every total kept.
 *
 * A rare stack is folded into its callers, with FOLDED_NAME for the frames that are cut. Its leaf
 * is kept too, under the innermost caller below which that function is not rare, if there is one.
 * So a function keeps its own time although each path to it is rare, and no frame is wrong.
 *
 * Processes too light to keep stacks of their own are told of twice: together with the others of
 * their name, unit and user, with stacks (LABELS_POOLED), and each alone, without stacks
 * (LABELS_TALLY). enum merge_view picks one telling.
 */
#pragma once

#include "profile/import.h"

/* Beyond this many, the lightest tallies lose their pid; at twice as many, labels their names. */
enum {
	MAX_SUMMARY_LABELS = 32768
};

/*
 * Replaces *@profile, whose samples share one time and have no threads, by a summary with about
 * twice @budget stack nodes and sums, and sets its losses. One that fits is left alone. After a
 * failure *@profile is only fit to free.
 */
int profile_fold(struct profile **profile, size_t budget);
