/*
 * Each CPU's sampling timers. Two share its rate unevenly, so that the gaps between ticks vary. One
 * alone falls into step with a program that naps, because its interrupt ends a nap within its
 * slack.
 */
#pragma once

#include "abi/record.h"
#include "profd/link.h"

struct cpu_timer {
	int64_t changed_ns;
	uint64_t n_samples; /* since then */
	int64_t started_ns; /* CLOCK_MONOTONIC: since when it runs with this period, or 0 */
	uint64_t n_ticks;   /* the program's count at that time, and those found skipped since */
};

struct timers {
	const struct worker_setup *setup;
	struct sampler_cpu *cpus; /* the BPF program's, by the CPU's number */
	struct cpu_timer *by_cpu;
	uint64_t hz;
	bool is_enabled;
	int64_t skipped_ns;
};

/* What the BPF program has counted. */
struct unsent_counts {
	uint64_t idle;
	uint64_t ring_full;
	uint64_t no_scratch;
	uint64_t lost_notes;
	uint64_t lost_runs;
	uint64_t lost_growth;
	uint64_t lost_ticks;
	int64_t sampled_ns;
};

static inline uint64_t unsent_lost(const struct unsent_counts *counts)
{
	return counts->ring_full + counts->no_scratch;
}

int timers_init(struct timers *timers, const struct worker_setup *setup);
void timers_set_rate(struct timers *timers, uint64_t hz, int64_t now_ns);
int timers_enable(struct timers *timers, bool is_enabled);

/* Gives new periods to each CPU that has been busy since its last ones. */
void timers_vary(struct timers *timers, int64_t now_ns);

struct unsent_counts timers_count(const struct timers *timers);

/* The periods, so far, of the ticks that were due and did not reach the program. */
int64_t timers_count_skipped(struct timers *timers);
