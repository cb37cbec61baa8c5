#include "profd/worker/timers.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/clock.h"

enum {
	/* A change throws away the period in progress, so it must be rare beside the samples. */
	MIN_SAMPLES_PER_CHANGE = 90,
	/* Never nominal: work with the nominal period then drifts past the timer within a second.
	 */
	MIN_OFFSET_PER_MILLE = 10,
	MAX_OFFSET_PER_MILLE = 40,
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
	/* The latest tick may be on its way. */
	int64_t n_due = (clock_ns(CLOCK_MONOTONIC) - timer->started_ns - period_ns / 2) / period_ns;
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
	if (cpu->timer_fd < 0)
		return;
	count_skipped(timers, cpu->number);
	struct sampler_cpu *shared = &timers->cpus[cpu->number];
	uint64_t nominal_ns = NS_PER_S / timers->hz;
	uint64_t offset_ns =
		nominal_ns * MIN_OFFSET_PER_MILLE / 1000 +
		random() % (nominal_ns * (MAX_OFFSET_PER_MILLE - MIN_OFFSET_PER_MILLE) / 1000);
	/* Long and short in turn, so that counts of samples stay true to the nominal rate. */
	bool was_long =
		shared->period_ns ? shared->period_ns > shared->nominal_period_ns : cpu->number % 2;
	uint64_t period_ns = was_long ? nominal_ns - offset_ns : nominal_ns + offset_ns;
	if (ioctl(cpu->timer_fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0) {
		shared->period_ns = period_ns;
		shared->nominal_period_ns = nominal_ns;
	}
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
		if (cpu->timer_fd < 0)
			continue;
		count_skipped(timers, cpu->number);
		if (ioctl(cpu->timer_fd,
			  is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0)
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
		counts.lost_ticks += timers->cpus[i].lost_ticks;
		counts.sampled_ns += (int64_t)timers->cpus[i].sampled_ns;
	}
	return counts;
}
