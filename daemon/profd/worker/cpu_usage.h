/* The kernel's own count of the CPU time used by what profd watches. */
#pragma once

#include "profd/settings.h"

/*
 * Of the process, the cgroup or the machine that @settings names. @cgroup_usage_fd is the cgroup's
 * cpu.stat. A negative errno once the process or the cgroup has gone.
 */
int64_t cpu_usage_ns(const struct settings *settings, int cgroup_usage_fd);
