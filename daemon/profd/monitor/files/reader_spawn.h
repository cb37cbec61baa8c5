/* Starts readers. The worker gets only a socket, and never the process's memory. */
#pragma once

#include <stdint.h>

/* Returns the worker's end, or a negative errno: -EAGAIN if there are too many. */
int spawn_reader(uint32_t pid);
