#include "interval/look_pace.h"

#include "profile/waiting.h"

#define MAX_PERIOD_NS (16 * NS_PER_S)

enum {
	PERIOD_PER_COST = 2000, /* so looks take 0.05% of the machine */
	MAX_PERIODS_PER_LOOK = 4,
};

struct look_pace look_pace_start(int64_t now_ns, int n_cpus)
{
	return (struct look_pace){ LOOK_PERIOD_NS, now_ns, MAX(n_cpus, 1), (unsigned)now_ns };
}

/* The gaps vary by a whole period, so that periodic work cannot fall into step with them. */
int64_t look_pace_next(struct look_pace *pace)
{
	double periods = 0.5 + (double)rand_r(&pace->seed) / RAND_MAX;
	return pace->last_ns + (int64_t)(periods * (double)pace->period_ns);
}

/* After a stop or a stall, one moment says nothing of all the time that has passed. */
int64_t look_pace_weigh(struct look_pace *pace, int64_t now_ns)
{
	int64_t gap_ns = now_ns - pace->last_ns;
	pace->last_ns = now_ns;
	return MIN(gap_ns, MAX_PERIODS_PER_LOOK * pace->period_ns);
}

/* One look that copied many stacks says little of the next. */
void look_pace_adapt(struct look_pace *pace, int64_t cost_ns)
{
	int64_t wanted_ns = MIN(PERIOD_PER_COST * cost_ns / pace->n_cpus, MAX_PERIOD_NS);
	pace->period_ns =
		MAX(MIN(wanted_ns, pace->period_ns + pace->period_ns / 4), LOOK_PERIOD_NS);
}
