/* The BPF program, its rings, and each CPU's perf events. The worker turns the timers on. */
#pragma once

#include "profd/link.h"
#include "profd/monitor/cgroup_scope.h"
#include "profd/monitor/files/process_files.h"

struct sampler;

/*
 * Borrows the first two, and turns off the extras in @settings that the kernel refuses. Logs why it
 * fails, with the remedy. No other thread may exist yet.
 */
int sampler_new(struct settings *settings, const struct cgroup_scope *scope, struct sampler **ret);
void sampler_free(struct sampler *sampler);

/* Starts the thread that some events need. */
int sampler_start(struct sampler *sampler);

/* Opens new events on the CPUs that are online now. No worker may be using the old ones. */
int sampler_open_cpus(struct sampler *sampler);

/* Whether a CPU has come, gone or been isolated since then. Its events do not come back with it. */
bool sampler_cpus_changed(struct sampler *sampler);

/* Fills in the descriptors, which stay the sampler's. */
void sampler_describe(const struct sampler *sampler, struct worker_setup *setup);

/* The size of each CPU's ring of samples. */
uint64_t sampler_ring_bytes(const struct settings *settings, uint64_t n_online);

/* For when the scope has become another cgroup. If it fails, the CPUs must be opened afresh. */
int sampler_follow_cgroup(struct sampler *sampler);

/* Whether this kernel allows perf events only with CAP_SYS_ADMIN, as Debian's does. */
bool perf_needs_admin(void);

/* A descriptor that gives REQUEST_RUNS to whoever reads it, or a negative errno. */
int sampler_open_census(const struct sampler *sampler);

/* Which processes it samples. It borrows from @sampler, and holds in a fork too. */
struct process_scope sampler_scope(const struct sampler *sampler);
