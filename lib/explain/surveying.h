/* Asks for a survey, in the finest steps that the history has and that are quick to read. */
#pragma once

#include "explain/survey.h"
#include "query/backend.h"

struct survey_plan {
	struct time_range range;
	int64_t baseline_ns;  /* so much before it too, */
	int n_baseline_steps; /* or so many, if that is longer */
	int64_t step_ns;      /* at least */
	bool is_of_functions;
};

/* *@ret starts zeroed, and is released in any case. */
int take_survey(struct backend *backend, const struct survey_plan *plan, struct survey *ret,
		struct error *error);
