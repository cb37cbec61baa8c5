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

/* Zeroed, it is empty and has no limit. */
typedef struct {
	struct reported_mapping *items;
	size_t n, capacity;
	size_t bytes, max_bytes; /* with the room to turn each into a struct mapping */
	size_t n_left_out;
	uint64_t stack_start, stack_end; /* the main one's, or zeros */
	bool gives_up;			 /* at the limit, rather than look on for files */
	bool has_otel_context;
} reported_mappings;

/* Whether @path is one of the kernel's names for memory with no file behind it. */
bool path_is_anonymous(const char *path);

bool path_is_jit_dump(const char *path);

/* The length of a path from the kernel, without what that adds to the name of a deleted file. */
size_t length_undeleted(const char *path);

/*
 * Appends the executable mappings of the text of /proc/PID/maps. The last eighth of the limit is
 * kept for files, since a program's libraries come last.
 */
int maps_parse(FILE *text, reported_mappings *mappings);

/* Frees the paths too. */
void reported_mappings_release(reported_mappings *mappings);

/* The first address of the next file in the text that has code mapped, or 0. It allocates nothing.
 */
uint64_t maps_next_library(FILE *text);

/* The same for a mapping that is named as OpenTelemetry's process context. It counts the lines. */
uint64_t maps_next_otel_context(FILE *text, size_t *n_lines);
