/* Finds and reads the debug file of a file that a profile names. Runs in a confined child. */
#pragma once

#include "debuginfo/source_map.h"
#include "object/object_file.h"

enum {
	MAX_DOWNLOADS = 2 /* a debug file, and the file that dwz moved part of it to */
};

struct debug_request {
	const char *path;		/* as the process saw it */
	const char *identity;		/* see struct object_file */
	uint32_t pid;			/* a process that mapped the file, and may live on; or 0 */
	char *downloads[MAX_DOWNLOADS]; /* paths, or NULL */
	struct address_list addresses;
	bool is_for_names; /* from the symbols of a separate debug file, and not from DWARF */
};

/* Opens @path below the directory @root, unless it is a FIFO, a device or the like. */
int open_regular(void *root, const char *path);

bool has_debug_file(const struct debug_request *request);

/*
 * Fills the empty @map. Returns 0, -EBADMSG, -ENOMEM or -ENOENT. @ret_missing is the identity of a
 * file that was not found, or "". It is set with 0 too, if Go's table gave only part of the answer.
 */
int read_debug_files(const struct debug_request *request, struct source_map *map,
		     char ret_missing[BUILD_ID_TEXT_SIZE]);
