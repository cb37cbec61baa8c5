/* All that the screen knows. The keys change it, and the screen shows it. */
#pragma once

#include "profctl/tui/poller.h"
#include "profctl/tui/view_table.h"

struct tui {
	struct poller *poller;
	struct view_stack stack;
	struct view_table table;
	struct row_order order;
	size_t page_rows; /* how many fitted when it was last drawn */
	bool wants_inlined;
	bool is_paused;
	bool is_typing; /* the filter */
	bool shows_help;
	bool is_stale; /* the table is not of the current view, order and answer */
	bool is_done;
};
