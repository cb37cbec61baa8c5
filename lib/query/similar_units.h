/* Which units someone may have meant by a name that matches none. */
#pragma once

#include "proc/cgroup_path.h"

enum {
	MAX_SIMILAR_UNITS = 4
};

/* The caller sets @wanted, and zeroes the rest. */
struct similar_units {
	const char *wanted;
	struct similar_unit {
		char name[CGROUP_LABEL_SIZE];
		unsigned distance;
	} items[MAX_SIMILAR_UNITS]; /* the nearest first */
	size_t n;
};

/* Keeps @unit if it is among the nearest. It may be offered many times. */
void similar_units_offer(struct similar_units *similar, const char *unit);

struct suggestion {
	char text[(MAX_SIMILAR_UNITS + 1) * CGROUP_LABEL_SIZE];
};

/* "did you mean a, b or c?", or "" if none is near. */
struct suggestion similar_units_suggest(const struct similar_units *similar);
