/* Answers the worker's requests, with a thread for each channel so that one stall holds up no
 * other. */
#pragma once

#include "profd/link.h"

/* Returns the worker's end of a new channel. The thread ends when that is closed. */
int file_service_start(int cgroup_fd);
