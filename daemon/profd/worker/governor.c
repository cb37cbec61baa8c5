#include "profd/worker/governor.h"

#include "base/clock.h"

#define WINDOW_NS (2 * NS_PER_S)
#define ROOM_TO_DOUBLE 0.4 /* of the budget */

enum {
	/* One bad window may be a burst, such as the first sight of a large program. */
	BAD_WINDOWS_TO_LOWER = 2,
	GOOD_WINDOWS_TO_RAISE = 5,
	MAX_HIT_HALVINGS = 5,
};

void governor_configure(struct governor *governor, uint64_t hz, double budget_cores)
{
	if (hz != governor->configured_hz || budget_cores != governor->budget_cores)
		*governor = (struct governor){
			.configured_hz = hz, .budget_cores = budget_cores, .hz = hz, .reason = ""
		};
}

void governor_update(struct governor *governor, const struct load_reading *now)
{
	struct load_reading last = governor->last;
	if (last.time_ns && now->time_ns - last.time_ns < WINDOW_NS)
		return;
	governor->last = *now;
	if (!last.time_ns)
		return;

	double budget_used = (double)(now->cpu_ns - last.cpu_ns) /
			     (double)(now->time_ns - last.time_ns) / governor->budget_cores;
	uint64_t n_dropped = now->n_dropped - last.n_dropped, n_read = now->n_read - last.n_read;
	uint64_t n_others = now->n_others_read - last.n_others_read;
	if (n_others && budget_used > 1)
		governor->hit_halvings = MIN(governor->hit_halvings + 1, MAX_HIT_HALVINGS);
	else if (governor->hit_halvings && budget_used < ROOM_TO_DOUBLE)
		governor->hit_halvings--;
	if (n_others)
		budget_used *= (double)n_read / (double)(n_read + n_others);

	bool is_behind = n_dropped > n_read / 100;
	governor->n_bad_windows = is_behind || budget_used > 1 ? governor->n_bad_windows + 1 : 0;
	governor->n_good_windows =
		!n_dropped && budget_used < ROOM_TO_DOUBLE ? governor->n_good_windows + 1 : 0;

	if (governor->n_bad_windows >= BAD_WINDOWS_TO_LOWER) {
		governor->hz = MAX(governor->hz / 2, 1);
		governor->reason = is_behind ? "the worker could not keep up"
					     : "the worker passed its cpu-budget";
	} else if (governor->n_good_windows >= GOOD_WINDOWS_TO_RAISE) {
		governor->hz = MIN(2 * governor->hz + 1, governor->configured_hz);
		governor->n_good_windows = 0;
	}
	if (governor->hz == governor->configured_hz)
		governor->reason = "";
}
