/*
 * Reads a file that must not be held open, into memory. While a process maps a file, its mount is
 * busy anyway. So the file is opened through the mapping, anew for each megabyte, and once the
 * mapping has gone it is left alone for long enough that an umount can follow.
 */
#pragma once

#include "binary/file_facts.h"

/* The way to a mapped file. */
struct file_finder {
	struct host *host;
	struct request request; /* its reach is the widest that may be used */
	int64_t since_ns; /* CLOCK_BOOTTIME when the mapping was last known or likely to exist */
	int64_t asked_ns; /* set to when the latest request was made */
};

/* Returns a descriptor or a negative errno. It may sleep. */
int file_find(struct file_finder *finder);

/*
 * Returns the descriptor of a sparse copy, or -ESTALE if the file changes meanwhile. *@has_code
 * says whether large code is wanted, and then whether all of it was had.
 */
int file_copy(struct file_finder *finder, const struct file_facts *facts, bool *has_code);

/* Returns a copy of the tables of the open file @fd, or -E2BIG. */
int file_copy_tables(int fd, uint64_t max_bytes);
