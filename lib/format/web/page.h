/*
 * A flame graph as one page, which holds several views of a range of time, and charts and findings
 * for its axis. The functions return 0 or -ENOMEM, and borrow nothing.
 */
#pragma once

#include "format/web/page_view.h"
#include "profile/range.h"

struct page_about {
	const char *title;
	const struct key_list *keys;   /* by which it is grouped at first */
	const char *frames;	       /* likewise; its event is that of the first view */
	const struct profile *profile; /* gives the range */
	const struct profile *sampled; /* its spans get room on the axis */
	struct heat_grid grid;
	bool has_times;
	bool has_added_inlines; /* from debug files, which a comparison does without */
	json_t *options;	/* of profctl for these samples, each as a list of its words */
};

struct page_finding {
	const char *text, *command;
	int64_t onset_ns;
	struct time_range range, base_range; /* the second may be empty */
	const char *event;		     /* whose stacks tell where, or NULL */
	const char *unit;		     /* or "" */
};

struct page;

struct page *page_new(const struct page_about *about);
void page_free(struct page *page);
DEFINE_CLEANUP(struct page *, page_free)

int page_add_view(struct page *page, const struct page_view *view);

/* @measured has samples of one measure, summed in steps of @step_ns from @since_ns. */
int page_add_chart(struct page *page, const struct profile *measured, int64_t since_ns,
		   int64_t step_ns, bool is_of_machine);

int page_add_finding(struct page *page, const struct page_finding *finding);

/* The caller checks @out for errors. */
int page_write(const struct page *page, FILE *out);
