/*
 * Which of a report's paths are one file. A deploy changes a version in a path, or all of its
 * directory, and the file is still the same; shop/views.py and blog/views.py are not.
 *
 * Add every path, call path_set_group(), tell of the processes if that asks for it, and finish.
 */
#pragma once

#include "base/intern.h"

/* The two profiles of a comparison. Any other report has only the first. */
enum call_side {
	SIDE_MAIN,
	SIDE_BASE,
	N_SIDES,
};

#define BOTH_SIDES (1 << SIDE_MAIN | 1 << SIDE_BASE)

struct path_entry {
	uint32_t file;	/* the path that stands for its file: the newest, once finished */
	uint32_t sides; /* a bit for each that has the path, or in the newest, the file */
	uint64_t kept;	/* components, from the last, whose numbers are no versions */
	bool has_twin;
};

struct path_sighting {
	uint32_t file;
	uint32_t process;
};

/* Zeroed but for the first field, it is empty. Path 0 is "". */
struct path_set {
	bool has_binaries; /* and not sources */
	struct string_table paths;
	ARRAY(struct path_entry) entries;
	INTERNED(struct path_sighting) sightings;
	ARRAY(uint32_t) first_seen; /* by sighting: a path */
};

/* Returns its id or -ENOMEM. "." and ".." are resolved, since headers are reached by both. */
int path_set_add(struct path_set *set, const char *path, enum call_side side);

/* Returns whether any paths differ only in their versions, or -ENOMEM. */
int path_set_group(struct path_set *set);

/* A process runs one version of a file, so two paths that it has are two files. 0 or -ENOMEM. */
int path_set_see(struct path_set *set, uint32_t id, uint32_t process);

int path_set_finish(struct path_set *set);
void path_set_release(struct path_set *set);

static inline const char *path_set_get(const struct path_set *set, uint32_t id)
{
	return string_table_get(&set->paths, id);
}

/* The path that stands for the file of @path in a finished set, or else @path. It searches all. */
const char *path_set_newest(const struct path_set *set, const char *path);

/* Orders paths by their last component, then by the one before, and so on. */
int compare_path_endings(const char *a, const char *b);

/* How many whole components two paths share at their ends. */
size_t count_shared_ending(const char *a, const char *b);

/* The last @n components of @path, or all of it. */
const char *path_ending(const char *path, size_t n);
