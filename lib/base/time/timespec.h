/* Times, as people type them for journalctl. Errors: -EINVAL, -ERANGE. */
#pragma once

#include "base/time/duration.h"

/*
 * "now", "-5m", "+1h", "5 min ago", "@1700000000.5", or a day, a time of day or both, and then
 * perhaps a zone. A day is "today", "yesterday", "tomorrow", "[Fri] 2025-03-28", "Mar 28 [2025]" or
 * "28 Mar [2025]"; with no year, it is the latest that is at most a week ahead. A time is "03:12",
 * "03:12:30" or "03:12:30.25". A zone is "UTC", "Z", "+02:00", the local zone's abbreviation or a
 * name like "Europe/Berlin"; the default is the local one. What journalctl, syslog and date(1)
 * print is read as it stands, but for the time since boot, which gives -ENOTSUP.
 *
 * -ENOTUNIQ for a time that the clocks showed twice, -ENXIO for one that they skipped. Not
 * thread-safe: it may set TZ for a moment.
 */
int parse_time(const char *text, int64_t now_ns, int64_t *ret_ns);

/* What to tell someone whose time gave @err. */
const char *time_error_text(int err);

struct time_text {
	char text[96];
};

/* In the local zone, by strftime(3). */
struct time_text time_text(int64_t time_ns, const char *format);
#define TIME_FULL "%F %T %Z"

/* "2025-03-28 03:12:00 to 03:17:00 CET": what both ends share is given once. */
struct time_text range_text(int64_t start_ns, int64_t end_ns);
