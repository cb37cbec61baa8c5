/* The half of scan.h that reads exact samples, around any blocks that are lost. */
#pragma once

#include "store/scan.h"

static inline int scan_check_deadline(const struct scan *scan)
{
	if (scan->deadline_ns < INT64_MAX && clock_ns(CLOCK_MONOTONIC) > scan->deadline_ns)
		return -ETIME;
	return 0;
}

/*
 * @parts are of one segment, in order of time and apart. *@spare starts as NULL, and passes the
 * memory of one segment's tables on to the next. The caller frees it.
 */
int scan_segment(struct scan *scan, const struct part *parts, size_t n, struct profile **spare);
