/*
 * Reads on in a segment after a block that is lost. Blank records stand in for those that it held:
 * apart from id 0, no real one is blank. A later sample loses only what it needs of them.
 */
#pragma once

#include "profile/codec/block.h"

/* The reason of a "[truncated]" root whose outer frames were in a lost block. */
#define DAMAGED_REASON "damaged"

/* Fills @profile's tables up to @sizes. -EBADMSG if they are beyond that, or far below. */
int hole_fill(struct profile *profile, struct table_sizes sizes, bool no_stacks);

/*
 * Copies the samples and spans of @profile. A stack is cut at its innermost blank, and a sample
 * with blank labels is counted as lost. Returns 1 if either happened, and else 0.
 */
int hole_leave_out(const struct profile *profile, struct profile **ret);
