/* A mapping as the kernel reports it, in an event or in /proc/PID/maps. */
#pragma once

#include "base/array.h"

struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t generation; /* tells apart the files that had one inode in turn; 0 if unknown */
};

struct reported_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct file_identity identity;
	char *path;
	bool is_copy; /* see struct mapping */
};

typedef ARRAY(struct reported_mapping) reported_mappings;

/* Whether @path is one of the kernel's names for memory with no file behind it. */
bool path_is_anonymous(const char *path);

/* Appends the executable mappings of the text of /proc/PID/maps, up to MAX_MAPPINGS. */
int maps_parse(FILE *text, reported_mappings *mappings);

/* Frees the paths too. */
void reported_mappings_release(reported_mappings *mappings);
