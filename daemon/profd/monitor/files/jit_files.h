/* Opens the files in which a compiler names its code. Each returns a descriptor or a negative
 * errno. */
#pragma once

#include "profd/link.h"

/* /tmp/perf-PID.map as the process sees it. -EPERM if it belongs to another user. */
int open_perf_map(const struct request *request);

/* A file named jit-*.dump that the process has mapped. */
int open_jit_dump(const struct request *request);
