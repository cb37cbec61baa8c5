/* One event's samples in one way of showing frames, as web/page/data.js reads them. */
#pragma once

#include <jansson.h>

#include "analysis/keys.h"
#include "format/web/heat_grid.h"

struct page_view {
	const struct profile *profile;
	const struct profile *base;  /* for a change since this one, or NULL */
	const struct key_list *keys; /* by which the page must be able to group */
	bool has_all_labels;	     /* and not only those, as a fleet's answer has */
	bool is_coarse;		     /* its waits come from looks */
	const char *event;
	const char *frames; /* as --frames calls it */
	const char *caption;
	const char *selection; /* what the selectors have left out, or "" */
};

/* As JSON. Returns 0 or -ENOMEM, and the caller checks @out for errors. */
int page_view_write(const struct page_view *view, const struct heat_grid *grid, FILE *out);

/* The times in which @profile was sampling, from the grid's origin. NULL if memory runs out. */
json_t *page_spans_json(const struct profile *profile, const struct heat_grid *grid);
