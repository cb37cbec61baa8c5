/*
 * Gives the samples with rare labels coarser ones. The old records stay in the tables, unused. The
 * user and the privilege always remain, for access control.
 */
#pragma once

#include "profile/free_labels.h"

/*
 * Keeps the @n_values heaviest free-form labels. Any other gets the value OTHER_NAME, or goes if
 * its key is rare too. Returns 1, or 0 if there were no more than that.
 */
int fold_label_values(struct profile *profile, size_t n_values);

struct owner_folding {
	double kept_share;   /* of the sets of labels: the heaviest stay as they are */
	bool may_lose_names; /* of programs and units */
	bool leaves_tallies; /* as a summary must: see fold.h */
};

/*
 * Takes from the light sets of labels as little as halves their number: the thread, then the pid,
 * then the cgroup and the container, the parent, and a name. Returns 1, or 0 if none of that helps.
 */
int fold_owners(struct profile *profile, const struct owner_folding *folding);

/* How many distinct sets of labels there are, but for the free-form ones. */
int count_owners(const struct profile *profile);
