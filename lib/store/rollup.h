/* Makes the summaries of windows that are over. It deletes nothing: see retention.h. */
#pragma once

#include "store/part.h"

/* Does a bounded amount of work. Segments from @first_unfinished on are left alone. */
int roll_up(sqlite3 *db, int64_t first_unfinished, int64_t now_ns);
