/* Makes the summaries of windows that are over. It deletes nothing: see retention.h. */
#pragma once

#include "store/part.h"

struct rollup {
	sqlite3 *db;
	int64_t first_unfinished; /* segments from this one on are left alone */
	int64_t now_ns;
	/* Called between parts, outside any transaction, so that new blocks need not wait. */
	int (*pause)(void *context);
	void *context;
};

/* Does a bounded amount of work. */
int roll_up(const struct rollup *rollup);
