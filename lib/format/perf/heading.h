/*
 * The line that begins a sample. With -F, any of its fields may be missing:
 *
 *	COMM PID/TID [CPU] MISC DATE HOUR SECONDS: PERIOD EVENT: REST
 *
 * Nothing is quoted, and a thread may be named "a 12" or "7/8 9.000001:".
 */
#pragma once

#include "format/perf/words.h"
#include "profile/profile.h"

enum heading_field {
	FIELD_IDS = 1 << 0,
	FIELD_CPU = 1 << 1,
	FIELD_TIME = 1 << 2,
	FIELD_PERIOD = 1 << 3,
	FIELD_EVENT = 1 << 4,
	FIELD_RECORD = 1 << 5, /* the line is no sample, and its rest begins with PERF_RECORD_ */
};

#define NO_TIME (-1)

struct perf_heading {
	uint32_t fields; /* enum heading_field */
	uint32_t pid;	 /* the thread's id, if the line has only that */
	uint32_t tid;
	uint16_t cpu;
	int64_t time_ns; /* or NO_TIME */
	uint64_t period;
	struct text_span comm;
	struct text_span event;
	struct text_span rest;
};

/* False if @line cannot be one, whatever -F was. */
bool perf_heading_parse(struct text_span line, bool may_have_time, struct perf_heading *ret);

/* Whether it has so many fields that it can be nothing else. */
bool perf_heading_is_sure(const struct perf_heading *heading);

/* "12.5" in nanoseconds, or NO_TIME if that is past MAX_TIME_NS. */
bool perf_seconds_parse(struct text_span word, int64_t *ret_ns);
