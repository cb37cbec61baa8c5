/* Times and durations as people type them. One that is accepted survives being written out. */
#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "base/macro.h"
#include "base/time/timespec.h"

#define NOW_NS (1743292800 * NS_PER_S) /* an hour before Europe's clocks skip one */

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	return setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free) char *text = strndup((const char *)data, size);
	int64_t ns, again_ns;
	if (parse_duration(text, &ns) == 0)
		assert(ns >= 0);

	int err = parse_time(text, NOW_NS, &ns);
	if (err < 0) {
		assert(time_error_text(err)[0]);
		return 0;
	}
	assert(range_text(MIN(ns, NOW_NS), MAX(ns, NOW_NS)).text[0]);
	if (ns >= NS_PER_DAY) {
		err = parse_time(time_text(ns, "%F %T %z").text, NOW_NS, &again_ns);
		assert(err == 0 && again_ns == ns - ns % NS_PER_S);
	}
	return 0;
}
