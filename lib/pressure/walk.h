/*
 * One reading of the tree: which cgroups are worth reading, and what each has added since the last.
 *
 * The kernel counts a cgroup with all below it. A cgroup's own share is what its children do not
 * explain, so the shares add up, and what a child used just before it went stays with its parent.
 */
#pragma once

#include "pressure/tree.h"

/* An idle cgroup's memory can still be reclaimed, so each is read at least this often. */
#define REFRESH_NS (5 * NS_PER_MINUTE)

/* Sets @own and @total of every cgroup. One that is gone stays in the tree until the next call. */
void tree_read(struct cgroup_tree *tree, int64_t now_ns);
