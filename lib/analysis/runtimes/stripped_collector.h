/*
 * Finds a garbage collector that has no symbol, by where the stacks show it.
 *
 * An exported allocator that may collect calls two kinds of unnamed function: those that get or
 * trace memory, and one that starts a collection. The first kind gives itself away by what it
 * calls. The second goes on through at least three more unnamed functions. Its callee is taken for
 * the collector, since it may itself do the bookkeeping of every allocation.
 */
#pragma once

#include "analysis/runtimes/frame_roles.h"
#include "analysis/runtimes/runtime_names.h"

/* Gives ROLE_COLLECTION to at most one function of each file. @roles are by frame. 0 or -ENOMEM. */
int mark_stripped_collectors(const struct profile *profile, const struct collector_clues *clues,
			     uint8_t *roles);
