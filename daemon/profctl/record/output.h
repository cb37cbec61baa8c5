/* Where a recording goes: a path, or "-" for stdout. Failures print, and give an exit status. */
#pragma once

#include "profctl/record/daemon.h"

/* Finds out beforehand whether it can be written, and leaves an existing file as it is. */
int record_output_check(const char *path);

/* Saves the history of the stopped @daemon. If it cannot, it takes and keeps the directory. */
int record_output_save(const char *path, struct private_daemon *daemon,
		       const struct event_list *events);
