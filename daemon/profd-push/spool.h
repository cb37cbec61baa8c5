/* profd's history as a queue of finished windows. */
#pragma once

#include "profd-push/cursor.h"
#include "profd-push/settings.h"
#include "profile/range.h"

/*
 * The window that starts at @cursor, with every event and process summed over it. Where only a
 * summary remains, it is longer, and may start before @cursor. It starts and ends on multiples of
 * the cursor's interval.
 */
int spool_read(const struct push_settings *settings, const struct cursor *cursor,
	       struct profile **ret, struct error *error);

struct gap {
	int64_t end_ns;
	bool has_expired; /* no history precedes it, so profd need not have been off */
};

/* Where history goes on within @range, which starts with an empty window; or else its end. */
int spool_find_gap(const char *socket_path, struct time_range range, struct gap *ret,
		   struct error *error);
