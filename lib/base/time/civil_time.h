/* A date and time as people type it and logs print it, before its zone gives it a meaning. */
#pragma once

#include <time.h>

#include "base/macro.h"

enum {
	MAX_TIME_TEXT = 128,
};

struct civil_time {
	struct tm fields;
	int64_t fraction_ns;
	int weekday; /* -1 if not given */
	int days_from_today;
	bool has_year;
	bool has_date; /* a month and a day, which may not exist */
	bool has_time;
	bool has_offset;
	long offset_s;
	char zone[MAX_TIME_TEXT]; /* an abbreviation, a name like "Europe/Berlin", or empty */
};

/* -EINVAL, or -ERANGE for its year. Names are English, or those of the environment's LC_TIME. */
int civil_time_parse(const char *text, struct civil_time *ret);
