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
	N_PROGRAM_SETS = 64, /* by key */
	N_PROGRAM_WAYS = 4,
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

/* An interpreter that a program has been seen with, for its next runs. */
struct known_program {
	__u64 key;	       /* as in its samples; 0 in a free entry */
	__u64 dynamic_address; /* within the interpreter's binary, which it tells from others */
	__u64 seen_ns;
	__u64 address_words; /* a bit for each word that moves with the binary */
	struct runtime_config config;
};

static inline void known_program_config(const struct known_program *program, __u64 bias,
					struct runtime_config *ret)
{
	*ret = program->config;
	for (int i = 0; i < N_RUNTIME_WORDS; i++)
		ret->words[i] += bias * (program->address_words >> i & 1);
}
