#include "profd/worker/timers.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/clock.h"

/* The slower timer's part of the rate. It is never a round one, nor near a half. */
#define MIN_SLOW_PART 0.34
#define MAX_SLOW_PART 0.39

enum {
	/* A change throws away the periods in progress, so it must be rare beside the samples. */
	MIN_SAMPLES_PER_CHANGE = 1000,
};

int timers_init(struct timers *timers, const struct worker_setup *setup)
{
	timers->setup = setup;
	timers->cpus = mmap(NULL, setup->n_possible_cpus * sizeof(*timers->cpus),
			    PROT_READ | PROT_WRITE, MAP_SHARED, setup->cpus_map_fd, 0);
	if (timers->cpus == MAP_FAILED)
		return -errno;
	timers->by_cpu = calloc(setup->n_possible_cpus, sizeof(*timers->by_cpu));
	return timers->by_cpu ? 0 : -ENOMEM;
}

static void count_skipped(struct timers *timers, int cpu)
{
	struct cpu_timer *timer = &timers->by_cpu[cpu];
	const volatile struct sampler_cpu *shared = &timers->cpus[cpu];
	if (!timer->started_ns)
		return;
	int64_t period_ns = (int64_t)shared->period_ns;
	/* Each timer is somewhere within its period. */
	int64_t n_due = (clock_ns(CLOCK_MONOTONIC) - timer->started_ns) / period_ns - N_CPU_TIMERS;
	int64_t n_skipped = MAX(n_due - (int64_t)(shared->n_ticks - timer->n_ticks), 0);
	timer->n_ticks -= n_skipped;
	timers->skipped_ns += n_skipped * period_ns;
}

static void begin_counting(struct timers *timers, int cpu)
{
	struct cpu_timer *timer = &timers->by_cpu[cpu];
	timer->n_ticks = timers->cpus[cpu].n_ticks;
	timer->started_ns =
		timers->is_enabled && timers->cpus[cpu].period_ns ? clock_ns(CLOCK_MONOTONIC) : 0;
}

static void set_period(struct timers *timers, const struct cpu_descriptors *cpu, int64_t now_ns)
{
	if (!cpu_is_sampled(cpu))
		return;
	count_skipped(timers, cpu->number);
	uint64_t period_ns = NS_PER_S / timers->hz;
	double slow = MIN_SLOW_PART + (MAX_SLOW_PART - MIN_SLOW_PART) * (double)random() / RAND_MAX;
	const double parts[N_CPU_TIMERS] = { slow, 1 - slow };
	bool is_set = true;
	for (size_t i = 0; is_set && i < N_CPU_TIMERS; i++) {
		uint64_t own_ns = (uint64_t)((double)period_ns / parts[i]);
		is_set = ioctl(cpu->timer_fds[i], PERF_EVENT_IOC_PERIOD, &own_ns) == 0;
	}
	if (is_set)
		timers->cpus[cpu->number].period_ns = period_ns;
	timers->by_cpu[cpu->number] = (struct cpu_timer){ .changed_ns = now_ns };
	begin_counting(timers, cpu->number);
}

void timers_set_rate(struct timers *timers, uint64_t hz, int64_t now_ns)
{
	if (!timers->hz)
		srandom((unsigned)now_ns);
	if (hz == timers->hz)
		return;
	timers->hz = hz;
	for (size_t i = 0; i < timers->setup->n_cpus; i++)
		set_period(timers, &timers->setup->cpus[i], now_ns);
}

int timers_enable(struct timers *timers, bool is_enabled)
{
	timers->is_enabled = is_enabled;
	for (size_t i = 0; i < timers->setup->n_cpus; i++) {
		const struct cpu_descriptors *cpu = &timers->setup->cpus[i];
		if (!cpu_is_sampled(cpu))
			continue;
		count_skipped(timers, cpu->number);
		for (size_t j = 0; j < N_CPU_TIMERS; j++)
			if (ioctl(cpu->timer_fds[j],
				  is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
				  0) < 0)
				return -errno;
		begin_counting(timers, cpu->number);
	}
	return 0;
}

int64_t timers_count_skipped(struct timers *timers)
{
	for (size_t i = 0; i < timers->setup->n_cpus; i++)
		count_skipped(timers, timers->setup->cpus[i].number);
	return timers->skipped_ns;
}

void timers_vary(struct timers *timers, int64_t now_ns)
{
	for (size_t i = 0; i < timers->setup->n_cpus; i++) {
		const struct cpu_descriptors *cpu = &timers->setup->cpus[i];
		const struct cpu_timer *timer = &timers->by_cpu[cpu->number];
		if (timer->n_samples >= MIN_SAMPLES_PER_CHANGE &&
		    now_ns - timer->changed_ns >= NS_PER_S)
			set_period(timers, cpu, now_ns);
	}
}

struct unsent_counts timers_count(const struct timers *timers)
{
	struct unsent_counts counts = { 0 };
	for (size_t i = 0; i < timers->setup->n_possible_cpus; i++) {
		counts.idle += timers->cpus[i].idle;
		counts.ring_full += timers->cpus[i].ring_full;
		counts.no_scratch += timers->cpus[i].no_scratch;
		counts.lost_notes += timers->cpus[i].lost_notes;
		counts.lost_runs += timers->cpus[i].lost_runs;
		counts.lost_growth += timers->cpus[i].lost_growth;
		counts.lost_ticks += timers->cpus[i].lost_ticks;
		counts.sampled_ns += (int64_t)timers->cpus[i].sampled_ns;
	}
	return counts;
}
