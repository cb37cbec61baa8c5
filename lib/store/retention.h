/* Deletes what is too old, gives up detail when space is short, and shrinks the file. */
#pragma once

#include "store/part.h"

struct retention {
	int64_t now_ns;
	int64_t max_age_ns; /* a part that ended so long ago is deleted */
	uint64_t max_bytes;
	int64_t first_unfinished; /* segments from this one on are left alone */
};

/* Does a bounded amount of work. */
int retention_apply(sqlite3 *db, const struct retention *retention);
