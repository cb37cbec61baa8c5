/* Puts the BPF programs before the kernel, and finds out why if it refuses them. */
#pragma once

#include "profd/settings.h"

struct sampler_bpf;

struct load_options {
	uint64_t cgroup_id;   /* or 0 for the whole machine */
	bool hears_outsiders; /* the side band is not bound to the scope */
	int n_cpus;	      /* possible ones */
};

/* Turns off the extras in @settings that the kernel refuses. Logs why it fails, with the remedy. */
int loader_load(struct settings *settings, struct load_options options, struct sampler_bpf **ret);
