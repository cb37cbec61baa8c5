/* The BPF program, its rings, and each CPU's perf events. The worker turns the timers on. */
#pragma once

#include "profd/link.h"

struct sampler;

/* Borrows @settings. Logs why it fails, with the remedy. No other thread may exist yet. */
int sampler_new(const struct settings *settings, struct sampler **ret);
void sampler_free(struct sampler *sampler);

/* Starts the thread that some events need. */
int sampler_start(struct sampler *sampler);

/* Opens new events on the CPUs that are online now. No worker may be using the old ones. */
int sampler_open_cpus(struct sampler *sampler);

/* Whether a CPU has come or gone since then. Its events do not come back with it. */
bool sampler_cpus_changed(struct sampler *sampler);

/* Fills in the descriptors, which stay the sampler's. */
void sampler_describe(const struct sampler *sampler, struct worker_setup *setup);

/* The size of each CPU's ring of samples. */
uint64_t sampler_ring_bytes(const struct settings *settings, uint64_t n_online);

/* The cgroup's directory, or -1. */
int sampler_cgroup_fd(const struct sampler *sampler);

/* Whether this kernel allows perf events only with CAP_SYS_ADMIN, as Debian's does. */
bool perf_needs_admin(void);
