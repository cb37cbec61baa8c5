/* Opens a file, and tells since when its path has led to these contents. */
#pragma once

#include "base/macro.h"

struct file_date {
	/*
	 * The last change to the file, or to a link or a directory's name on the way there. It goes
	 * by change times, which a deploy can neither keep nor set.
	 */
	int64_t changed_ns;
	uint64_t device, inode;
};

/* Follows @path as if @root_fd were "/". Returns a regular file's descriptor, or -errno. */
int dated_file_open(int root_fd, const char *path, struct file_date *ret);
