/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF tells of a run: one process, from its fork or an exec to its next exec or its exit. */
#pragma once

#include "abi/record.h"

enum {
	RUN_PATH_SIZE = 512,
	RUN_FILE_SIZE = 64,
	MAX_RUN_TAIL_BYTES = 16 * 1024,	      /* Java's class paths are long */
	MIN_RESIDENT_BYTES = 8 * 1024 * 1024, /* the size of a smaller process is not kept */
};

#define RUN_RECORD_MARK 0xffffffffU
#define NO_OWNER 0xffffffffU

enum run_kind {
	RUN_SEEN, /* it began unobserved, so its arguments may have been overwritten */
	RUN_FORK,
	RUN_EXEC,
	RUN_EXIT,   /* of the last thread */
	RUN_SIZE,   /* its memory has grown or shrunk */
	RUN_CGROUP, /* of no run: a section follows, with the names of the task's cgroup */
};

struct run_parent {
	__u64 start_ns;
	__u32 pid;   /* 0 if it is out of scope */
	__u32 owner; /* the user who may see it, or NO_OWNER */
	char comm[TASK_NAME_SIZE];
};

struct run_record {
	__u64 time_ns;
	__u32 mark; /* where a sample has its event */
	__u32 kind; /* enum run_kind */
	__u64 start_ns;
	__u64 exec_count;
	struct sample_task task;
	struct run_parent parent;
	__u64 resident_bytes; /* of RUN_SIZE */
	__u32 status;	      /* of an exit, as wait() gives it */
	__u32 lacks_memory;   /* on Linux 6.1 an exit does, and so seems privileged */
};

/* It follows the record of RUN_SEEN and RUN_EXEC. Then come @size bytes of arguments. */
struct run_command {
	char path[RUN_PATH_SIZE]; /* as it was given to exec, if it has just @path_size bytes */
	char file[RUN_FILE_SIZE]; /* the name of the executable that this led to */
	__u32 path_size;
	__u32 size;
};

/* Its entry in known_runs, which is never 0. */
static inline __u32 run_tag(__u32 pid, __u64 start_ns, __u64 exec_count)
{
	return (__u32)(start_ns + pid + exec_count) << 1 | 1;
}
