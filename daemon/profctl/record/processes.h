/* The processes that -p names, whose end is that of the recording. */
#pragma once

#include "profile/selector.h"

/* Zeroed, there are none. */
struct watched_processes {
	ARRAY(int) fds; /* of those that may still run */
};

/* Drops from @pids, with a note, those that have gone. Returns an exit status. */
int watched_processes_open(struct watched_processes *watched, selector_numbers *pids);

/* A descriptor that is readable once one more has exited, or -1 if none runs any longer. */
int watched_processes_next(struct watched_processes *watched);

void watched_processes_close(struct watched_processes *watched);
