/* Gathers all that the HTML page holds, and writes it. Failures print, and give an exit status. */
#pragma once

#include "profctl/print/output.h"

/* The page of the selected range, grouped by @keys at first. With NULL, that is by comm. */
int make_page(const struct output *output, struct selection *selection,
	      const struct key_list *keys);

/* The page of how @after's samples differ from those of @before. It asks both questions anew. */
int make_change_page(const struct output *output, const struct answer *before,
		     const struct answer *after, const struct key_list *keys);
