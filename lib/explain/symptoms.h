/* The unusual things in a survey, each of one signal of one unit. */
#pragma once

#include "explain/survey.h"

#define MIN_BASELINE_NS (25 * NS_PER_S) /* so that 30 s do, wherever the steps fall */

struct symptom {
	struct subject subject;
	enum signal_id signal;
	const double *values;	 /* its track, borrowed from the survey */
	struct time_range range; /* in whole steps */
	int64_t onset_ns;
	double before,
		during;	 /* rates; for a level, its two ends; for kills, @during is how many */
	double severity; /* 1 is the least that matters */
	bool is_chronic; /* there is no time before it */
	bool is_ongoing;
	bool is_recurring;	     /* and so not unusual after all */
	const struct symptom *cause; /* or NULL; see causes.h */
};

typedef ARRAY(struct symptom) symptom_list;

/* Those that last into the time from @since_ns on. *@ret starts zeroed. Returns 0 or -ENOMEM. */
int find_symptoms(const struct survey *survey, int64_t since_ns, symptom_list *ret);

/* Whether @earlier, a survey of the time @lag_ns before, has the like of @symptom at its place. */
bool has_precedent(const struct survey *now, const struct symptom *symptom,
		   const struct survey *earlier, int64_t lag_ns);
