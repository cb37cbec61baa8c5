/*
 * Reads the measures (see profile/measures.h) of a machine and its cgroups. It has no thread and no
 * clock, and knows the machine only by the two directories that it is given, so a made-up tree will
 * do. One thread at a time may use it.
 */
#pragma once

#include "profile/measures.h"

enum {
	/* Beyond this many, a cgroup counts in the one above it. */
	MAX_MEASURED_CGROUPS = 8192,
	/* Of one measure in one reading. The lighter ones are summed for each owner. */
	MAX_NAMED_CGROUPS = 256,
};

struct pressure_setup {
	const char *proc;  /* "/proc", which also tells where the cgroups are */
	const char *scope; /* the real path of the v2 cgroup that stands for the machine, or "" */
	size_t max_cgroups, max_named;
};

/* NULL if memory runs out. */
struct pressure *pressure_new(const struct pressure_setup *setup);
void pressure_free(struct pressure *pressure);
DEFINE_CLEANUP(struct pressure *, pressure_free)

/* A bit for each measure that the kernel has the files for. It does not change. */
uint32_t pressure_measures_on(const struct pressure *pressure);

/* Whether none is on because a cgroup namespace would pass one container off as the machine. */
bool pressure_is_hidden(const struct pressure *pressure);

/*
 * Adds to @profile, with the time @now_ns, the levels and what has been counted since the last
 * call. The first has only levels. It may block. Returns 0 or -ENOMEM.
 */
int pressure_read(struct pressure *pressure, int64_t now_ns, struct profile *profile);
