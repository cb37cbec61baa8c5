/* Plays a recording into a state directory, as if a profd had taken it and has since rolled it up.
 */
#include <err.h>

#include "base/clock.h"
#include "profile/merge.h"
#include "store/history.h"
#include "store/recording.h"

static void must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", strerror(-result));
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_FAILURE, "usage: make-history RECORDING DIRECTORY");
	struct selector selector = SELECTOR_EXACT;
	const struct history_limits limits = { .max_age_ns = 14 * NS_PER_DAY, .max_bytes = GIB };
	CLEANUP(profile_free) struct profile *all = NULL;
	CLEANUP(history_close) struct history *history = NULL;
	must(recording_query(argv[1], &selector, &all));
	must(history_open(argv[2], &limits, &history));

	for (selector.since_ns = all->start_ns; selector.since_ns < all->end_ns;
	     selector.since_ns = selector.until_ns) {
		selector.until_ns = (selector.since_ns / NS_PER_MINUTE + 1) * NS_PER_MINUTE;
		CLEANUP(profile_free) struct profile *minute = NULL;
		must(profile_select(all, &selector, &minute));
		must(history_take(history, minute, true));
		must(history_sync(history, selector.until_ns));
	}
	must(history_sync(history, clock_ns(CLOCK_REALTIME)));
	return EXIT_SUCCESS;
}
