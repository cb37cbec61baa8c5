/* An answer's views for a page. Failures print, and give an exit status. */
#pragma once

#include "format/web/page.h"
#include "query/question.h"

const char *frames_name(enum frames_shown frames);

/*
 * Adds @answer with all its frames, and then with the program's if they differ; it is left with
 * those. @base, which may be NULL, goes the same way.
 */
int add_views(struct page *page, struct answer *answer, struct answer *base,
	      const struct key_list *keys);
