/*
 * Prints the nanoseconds that a sampling interrupt with an empty BPF program takes from a busy
 * thread: the least that any profiler of this kind can cost. It samples only itself.
 */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/macro.h"

#define SAMPLE_HZ 999
#define PERIOD_NS (NS_PER_S / SAMPLE_HZ)
#define GAP_NS 500 /* a longer time between two readings of the clock was spent elsewhere */

enum {
	N_ROUNDS = 7
};

static double stolen_per_period_ns(void)
{
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC), last_ns = start_ns, stolen_ns = 0;
	while (last_ns - start_ns < 200 * NS_PER_MS) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC), gap_ns = now_ns - last_ns;
		stolen_ns += gap_ns > GAP_NS && gap_ns < PERIOD_NS / 4 ? gap_ns : 0;
		last_ns = now_ns;
	}
	return (double)stolen_ns / (double)(last_ns - start_ns) * NS_PER_S / SAMPLE_HZ;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(void)
{
	const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV },
						{ .code = BPF_JMP | BPF_EXIT } };
	int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "GPL", return_zero, 2, NULL);
	struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(timer),
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = PERIOD_NS,
					 .disabled = 1 };
	int event = (int)syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0);
	if (program < 0 || event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0) {
		perror("floor");
		return 1;
	}
	double costs[N_ROUNDS];
	for (size_t i = 0; i < N_ROUNDS; i++) {
		costs[i] = -stolen_per_period_ns();
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
		costs[i] += stolen_per_period_ns();
		ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
	}
	qsort(costs, N_ROUNDS, sizeof(*costs), compare);
	printf("%.0f\n", costs[N_ROUNDS / 2]);
	return 0;
}
