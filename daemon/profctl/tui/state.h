/* All that the live table knows. The keys change it, and the screen shows it. */
#pragma once

#include "profctl/tui/poller.h"
#include "profctl/tui/view_table.h"

struct live {
	struct feed *feed;
	struct trail trail;
	struct sheet sheet;
	struct sheet_order order;
	size_t page_rows; /* how many fitted when it was last drawn */
	bool wants_inlined;
	bool is_paused;
	bool is_typing; /* the filter */
	bool shows_help;
	bool is_stale; /* the sheet is not of the current view, order and answer */
	bool is_done;
};
