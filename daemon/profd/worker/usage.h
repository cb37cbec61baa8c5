/* The kernel's own counts of the CPU time and the memory that processes use. */
#pragma once

#include "profd/settings.h"

/*
 * Of the processes, the cgroup or the machine that @settings names. @cgroup_usage_fd is the
 * cgroup's cpu.stat. A negative errno once the cgroup has gone. The kernel keeps no sum for
 * descendants, so for processes it is a lower bound, which falls when one of them exits.
 */
int64_t cpu_usage_ns(const struct settings *settings, int cgroup_usage_fd);
int64_t process_cpu_ns(pid_t pid);

struct resident_bytes {
	uint64_t all, private;
};

/* Zeros if it cannot be read. */
struct resident_bytes process_resident_bytes(pid_t pid);

struct children_usage {
	size_t n;
	uint64_t private_bytes;
	int64_t cpu_ns; /* with that of those that have ended */
};

struct children_usage children_usage(pid_t pid);
