/*
 * Controllers on cgroup v1, whose paths need not be those of v2. A unit, or a cgroup that is in no
 * unit, answers for the v1 cgroup that its processes are in, if no other process is there.
 */
#pragma once

#include "pressure/tree.h"

/* Brings the links of @cgroup up to date, with its last counts if they change, and reads them. */
void v1_read(struct cgroup_tree *tree, struct cgroup *cgroup, struct counts *counts);
