/* Whether profd can run here. The facts are read first, so that judging them needs no such host. */
#pragma once

#include <limits.h>
#include <sys/utsname.h>

#include "base/kernel/features.h"
#include "profctl/doctor/findings.h"

#define SYSCTL_UNKNOWN LONG_MIN

struct host_facts {
	struct utsname system;
	bool has_btf;
	struct missing_features missing;
	bool is_locked_down; /* for confidentiality; the integrity mode does no harm */
	bool has_cgroup2;
	long perf_event_paranoid;
	long kptr_restrict;
	long max_sample_rate;

	/* Of the caller. */
	uint64_t capabilities;
	int bpf_error;	/* the errno of loading an empty program, or 0 */
	int perf_error; /* the errno of opening a stopped timer on itself, or 0 */
};

void read_host_facts(struct host_facts *ret);

/* @status is the daemon's, or NULL if none answers. */
void judge_host(const struct host_facts *facts, const json_t *status, struct findings *findings);

/* Of the daemon's worker. An older daemon does not tell, and then there is no finding. */
void judge_confinement(const json_t *status, struct findings *findings);
