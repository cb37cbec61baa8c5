/*
 * What joins the monitor and its worker: shared memory that outlives each worker, a control socket
 * that carries new settings and cgroups, and channels on which the worker asks for descriptors. The
 * monitor trusts nothing that the worker writes.
 */
#pragma once

#include <stdatomic.h>

#include "pipeline/totals.h"
#include "proc/host.h"
#include "profd/heap_files.h"
#include "profd/settings.h"

#define WORKER_OPTION "--worker"

enum {
	N_CHANNELS = 16,
	N_BUSY_TAGS = N_CHANNELS + 1, /* the first is the unwinder's */
	MAX_SUSPECTS = 64,
	STRIKES_TO_SKIP = 2,
	MAX_CPUS = 8192,
	N_CPU_TIMERS = 2,
};

/* A moment, with the running totals up to it. */
struct moment {
	int64_t wall_ns;
	int64_t monotonic_ns;
	uint64_t kept, idle, lost;
	uint64_t unwritten; /* of @kept, those that are known never to reach the disk */
};

/* A file that was being parsed when a worker died. */
struct suspect {
	uint64_t tag;
	uint32_t strikes;
};

/* A CPU's side band goes to two rings. See worker/doorbells.h. */
enum side_ring {
	SIDE_DOORBELL,
	SIDE_RECORDS,
	N_SIDE_RINGS,
};

#define SIDE_RECORDS_BYTES (256 * KIB)

struct cpu_descriptors {
	int number;
	int timer_fds[N_CPU_TIMERS]; /* -1 for an isolated CPU */
	int side_band_fds[N_SIDE_RINGS];
	int ring_fd;
};

static inline bool cpu_is_sampled(const struct cpu_descriptors *cpu)
{
	return cpu->timer_fds[0] >= 0;
}

/* Written afresh for each worker. The descriptors have the same numbers in both processes. */
struct worker_setup {
	struct settings settings;
	bool has_account;
	uid_t uid;
	gid_t gid;
	gid_t reader_gid; /* the group that may see everything, or -1 */
	uid_t owner_uid;  /* who started profd */
	uint32_t host_id;
	int64_t started_ns;
	uint32_t n_restarts;
	pid_t opener_pid;
	int control_fd, listen_fd, cpus_map_fd, control_map_fd;
	int census_fd;	      /* BPF's list of the processes, which can be read once; or negative */
	int scan_ring_fd;     /* or -1 */
	int cgroup_usage_fd;  /* or -1 */
	bool hears_outsiders; /* the side band is not bound to the scope */
	char cgroup_directory[PATH_MAX]; /* the real path of settings.cgroup, or "" */
	int channel_fds[N_CHANNELS];
	struct heap_files heap_files;
	uint64_t ring_bytes;
	uint32_t n_possible_cpus;
	uint32_t n_sampled_cpus;
	uint32_t n_cpus;
	struct cpu_descriptors cpus[MAX_CPUS];
};

struct shared_state {
	_Atomic int64_t heartbeat_ns; /* CLOCK_MONOTONIC */
	struct totals totals;
	struct moment written;			  /* up to which the history is on the disk */
	volatile uint64_t busy_tags[N_BUSY_TAGS]; /* of the files being parsed now, or 0 */
	struct suspect suspects[MAX_SUSPECTS];
	struct worker_setup setup;
};

/* Sends one message, and with it a copy of @passed_fd unless that is negative. */
int message_send(int socket_fd, const void *bytes, size_t size, int passed_fd, int flags);

/* Receives a message of just @size bytes. *@ret_fd is the descriptor that came with it, or -1. */
int message_receive(int socket_fd, void *bytes, size_t size, int *ret_fd);

/* The reply to a request. @result is a descriptor, which stays the caller's, or a negative errno.
 */
int reply_send(int channel_fd, int result);
int reply_receive(int channel_fd);
