/* What a page's range holds, and so how to ask for it. Failures print, and give an exit status. */
#pragma once

#include "format/web/heat_grid.h"
#include "profctl/cli/selection.h"

struct page_survey {
	struct question question; /* with a closed range, if the samples have times */
	struct profile *totals;	  /* of every event and measure; NULL for a fleet */
	bool has_times;
	bool has_fixed_start;
	int64_t sampled_ns;
};

/* *@ret starts zeroed, and is released in any case. */
int survey_page(const struct selection *selection, struct page_survey *ret);

/* For CLEANUP(page_survey_release). */
static inline void page_survey_release_cleanup(struct page_survey *survey)
{
	profile_free(survey->totals);
}

/*
 * Sets the start and the step of *@ret so that its steps are the cells of the grid that is
 * returned. They fall on round times, unless the start that was asked for does not. With a
 * @window_ns, each is made of whole windows of at least that length, as summaries are.
 */
struct heat_grid plan_page_grid(const struct page_survey *survey, int64_t window_ns,
				struct question *ret);
