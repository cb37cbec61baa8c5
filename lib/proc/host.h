/*
 * All that the pipeline asks of the machine: the time, threads for work that may block, and
 * descriptors. The worker answers from the kernel and the monitor, and tests/sim from a script.
 */
#pragma once

#include <limits.h>

#include "base/clock.h"
#include "base/job_pool.h"
#include "proc/maps.h"
#include "proc/process_table.h"

/* profd runs from their mounts, so these cannot be unmounted in any case. */
#define OWN_DIRECTORIES "/", "/usr/"

enum request_kind {
	REQUEST_PIDS,	     /* those in scope, as 32-bit numbers */
	REQUEST_MAPS,	     /* /proc/PID/maps */
	REQUEST_MAPPED_FILE, /* by its range in a process, or else by its path and identity */
	REQUEST_DEBUG_FILE,  /* by its path, if everyone may read it */
	REQUEST_VDSO,	     /* a copy of a 32-bit process's */
	REQUEST_KALLSYMS,
	REQUEST_MODULES,
	REQUEST_PERF_MAP, /* by the pid that the process knows, and its user */
	REQUEST_JIT_DUMP, /* by its range in the process, or else by its path and identity */
	REQUEST_READER,	  /* a socket to a new reader of the process: see managed/protocol.h */
	REQUEST_RUNS,	  /* once: a run_record with its command for each process in scope */
	REQUEST_CONTAINER_NAMES, /* a struct container_names, by the path of its topmost cgroup */
};

/* Where a file may be sought that its process no longer maps. */
enum request_reach {
	REACH_ANY_MOUNT,
	REACH_OWN_MOUNTS,
	REACH_NONE,
};

/* A mapped file is opened at its ELF header, which in an archive is not the first byte. */
struct request {
	uint32_t kind;
	struct lineage lineage;
	uint32_t reach;
	uint64_t start, end, file_offset;
	uint32_t own_pid, pid_namespace;
	uid_t uid;
	struct file_identity identity;
	uint64_t stat_inode; /* what the file had when it was last opened, or 0 */
	char path[PATH_MAX];
};

enum job_kind {
	JOB_READS_FILE,	   /* a file system may stall */
	JOB_READS_PROCESS, /* a process may be stuck with its mappings locked */
	JOB_ASKS_READER,   /* which may be stuck on a page of its process */
	N_JOB_KINDS,
};

enum {
	MAX_UNFINISHED_PROCESS_JOBS = 32, /* that have begun to run */
	MAX_READER_PROCESSES = 128,
};

/* The first member of its maker's own record. */
struct host {
	/* Neither half of @job runs within the call. It finishes after the events from before it
	 * ran have been fed. */
	void (*submit)(struct host *host, enum job_kind kind, struct job *job);
	/* Whether any thread of the process is left. */
	bool (*is_running)(struct host *host, uint32_t pid);
	/* On any thread. CLOCK_BOOTTIME and CLOCK_MONOTONIC are as the kernel's records have them.
	 */
	int64_t (*now_ns)(struct host *host, clockid_t clock);

	/* The rest may block, and is for jobs. This gives a descriptor or a negative errno. */
	int (*open)(struct host *host, const struct request *request);
	void (*sleep)(struct host *host, int64_t duration_ns);
	/*
	 * Notes that this thread parses the file @tag, in case it crashes. Returns where to write 0
	 * when it is done, or NULL if the file has caused a crash before.
	 */
	volatile uint64_t *(*begin_parsing)(struct host *host, uint64_t tag);
};

/* NULL if it fails. */
static inline FILE *host_open_stream(struct host *host, const struct request *request)
{
	CLEANUP(close) int fd = host->open(host, request);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (stream)
		TAKE_FD(fd);
	return stream;
}
