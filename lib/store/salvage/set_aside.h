/*
 * What becomes of a history's file that is damaged. It is at @path, within @directory, and no
 * connection to it is open.
 */
#pragma once

#include "base/macro.h"

enum {
	SET_ASIDE_NAME_SIZE = 64
};

/* -EBADMSG for damage that SQLite would believe, or would hide by dropping the rest of a log. */
int store_check_pages(int directory, const char *path);

/*
 * Gives the file a new @name, and puts what can be read of it in its place: no block above
 * @max_block, and nothing if that is negative. Returns 1, or 0 if the place is left empty.
 */
int store_set_aside(int directory, const char *path, int64_t max_block,
		    char name[SET_ASIDE_NAME_SIZE]);
