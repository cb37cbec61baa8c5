/* uthash, set to fail softly when memory runs out. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* A table grows when a chain is this long. Each link is a cache miss, and the usual limit is 10. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U
