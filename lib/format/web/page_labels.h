/* The labels by which a page filters and groups: a table with a column for each key. */
#pragma once

#include "format/web/page_view.h"

struct page_labels_source {
	uint32_t side, labels, cpu;
};

struct page_labels {
	struct string_table keys, values;
	size_t n_keys;
	bool has_cpu;
	INTERNED(struct page_labels_source) rows;
	ARRAY(uint32_t) cells; /* a value for each key, row after row */
};

/* *@labels starts zeroed, and is released in any case. Returns 0 or -ENOMEM. */
int page_labels_choose_keys(struct page_labels *labels, const struct page_view *view);

/* The row of @sample, or -ENOMEM. Each profile needs its own @side. */
int page_labels_add(struct page_labels *labels, const struct profile *profile, uint32_t side,
		    const struct profile_sample *sample);

/* NULL if memory runs out. */
json_t *page_labels_json(const struct page_labels *labels, const struct profile *profile);

/* For CLEANUP(page_labels_release). */
void page_labels_release_cleanup(struct page_labels *labels);
