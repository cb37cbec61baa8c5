/* Has a recorded command load the heap library. */
#pragma once

#include "profile/event_spec.h"

/* Changes our own environment, for the command to inherit. A failure prints, and gives a status. */
int preload_heap_library(const struct event_spec *heap);
