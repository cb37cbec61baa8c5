/* The unusual things in a survey, each of one signal of one unit. */
#pragma once

#include "explain/survey.h"

#define MIN_BASELINE_NS (25 * NS_PER_S) /* so that 30 s do, wherever the steps fall */

struct symptom {
	struct subject subject;
	enum signal_id signal;
	uint32_t cgroup;	     /* a string, as are the subject's */
	const struct survey *survey; /* that has its track */
	struct track_key key;	     /* there */
	const double *values;
	struct time_range range; /* in whole steps */
	int64_t onset_ns;
	double before,
		during;	 /* rates; for a level, its two ends; for kills, @during is how many */
	double whole;	 /* for a function: the rate of all its program's meanwhile */
	double severity; /* 1 is the least that matters */
	bool is_chronic; /* there is no time before it */
	bool is_ongoing;
	bool is_server;		     /* some thread of the unit waits for work */
	bool is_recurring;	     /* and so not unusual after all */
	const struct symptom *cause; /* or NULL; see causes.h */
};

typedef ARRAY(struct symptom) symptom_list;

/* Those that last into the time from @since_ns on. Appends to @ret. Returns 0 or -ENOMEM. */
int find_symptoms(const struct survey *survey, int64_t since_ns, symptom_list *ret);

/* Whether @earlier, a survey of the time @lag_ns before, has the like of @symptom at its place. */
bool has_precedent(const struct symptom *symptom, const struct survey *earlier, int64_t lag_ns);
