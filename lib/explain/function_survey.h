/* The CPU time of each unit's own functions over time, from an answer that has stacks. */
#pragma once

#include "explain/survey.h"

/*
 * As survey_build(), for SIGNAL_FUNCTION alone. A sample counts for the innermost function of the
 * program's own. Functions that are too light to matter have no track.
 */
int survey_build_functions(struct survey *survey, int64_t from_ns);
