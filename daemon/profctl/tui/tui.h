/* profctl top -f on a terminal. */
#pragma once

#include "profctl/print/rows.h"
#include "profctl/tui/poller.h"

/* Returned if there is no terminal that can show it. Nothing has been asked or printed then. */
#define TUI_NO_TERMINAL (-1)

/* Runs until the user quits. Failures print, and give an exit status. */
int tui_run(struct poller *poller, const struct grouping *by, bool by_total);
