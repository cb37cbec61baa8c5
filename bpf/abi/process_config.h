/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What the worker tells the BPF program about a process. It writes the table through shared memory,
 * since it may not call bpf(2). A process may have no entry, and an entry may be read half-written,
 * so a walker checks what it finds.
 */
#pragma once

#include <linux/types.h>

enum {
	N_CONFIG_SETS = 512, /* by pid */
	N_CONFIG_WAYS = 4,
	MAX_PROCESS_RUNTIMES = 2,
	N_RUNTIME_WORDS = 6,
};

struct runtime_config {
	__u32 runtime; /* enum runtime_id */
	__u32 layout;
	__u64 words[N_RUNTIME_WORDS]; /* addresses and offsets, as the runtime defines them */
};

/* It is of the process that has @pid and @exec_count, and started no later than @alive_ns. */
struct process_config {
	__u32 pid; /* in profd's pid namespace; 0 in a free entry */
	__u32 exec_count;
	__u64 alive_ns;
	struct runtime_config runtimes[MAX_PROCESS_RUNTIMES];
};
