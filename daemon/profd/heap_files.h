/*
 * The files of the heap library that are probed. A probe is bound to an inode, so it sees nothing
 * of a copy, as in a container, or of the file that a process loaded before an upgrade.
 */
#pragma once

#include <limits.h>
#include <string.h>

#include "base/macro.h"

enum {
	MAX_HEAP_FILES = 16,
};

/* It holds no pointer, so that it can be sent to the worker. */
struct heap_files {
	char installed[PATH_MAX]; /* "" if the heap is off */
	uint32_t n;
	uint32_t inodes[MAX_HEAP_FILES];

	/* Of the processes that were running when profd started. */
	bool was_loaded;
	uint32_t unprobed_pid; /* one that has a copy, or 0 */
};

/* @path may end in " (deleted)". */
static inline bool is_heap_library(const char *path)
{
	return strstr(basename(path), "libprofd-heap");
}

/* Under overlayfs, neither the device nor the high bits are the same to stat(2) and to a mapping.
 */
static inline bool heap_files_have(const struct heap_files *files, uint64_t inode)
{
	for (uint32_t i = 0; i < MIN(files->n, MAX_HEAP_FILES); i++)
		if (files->inodes[i] == (uint32_t)inode)
			return true;
	return false;
}
