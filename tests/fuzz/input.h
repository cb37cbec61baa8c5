/* Whatever a reader accepts must be fit for every writer, and a refusal must have its reason. */
#pragma once

#include <assert.h>
#include <locale.h>

#include "analysis/summary.h"
#include "format/format.h"
#include "format/input.h"
#include "format/web/page_view.h"
#include "profile/merge.h"

enum {
	MAX_SAMPLES_TO_LIST = 1000, /* perf-script repeats a sum, which only takes time */
};

static inline void check_input(int err, const struct input *input)
{
	assert(err == 0 || err == -EMEDIUMTYPE || *input->problem.message);
	if (err < 0)
		return;
	setlocale(LC_CTYPE, "C.UTF-8");
	struct selector selector = SELECTOR_EXACT;
	selector.event = (char *)profile_string(input->profile, input->default_event);
	CLEANUP(profile_free) struct profile *profile = NULL;
	struct summary summary;
	if (profile_select(input->profile, &selector, &profile) < 0 ||
	    summarize(profile, &summary) < 0)
		return;

	CLEANUP(fclose) FILE *out = fopen("/dev/null", "we");
	const struct format_options options = {
		.title = "", .caption = "", .keys = &(struct key_list){ .n = 0 }, .executable = 1
	};
	const struct page_view view = { .profile = profile,
					.keys = options.keys,
					.has_all_labels = true,
					.caption = "",
					.selection = "" };
	const struct heat_grid grid = heat_grid_for(0, 0);
	err = out ? page_view_write(&view, &grid, out) : 0;
	assert(err == 0);
	for (const struct format *format = formats; out && format->name; format++) {
		if (!format->write || (format->flags & FORMAT_GRAPH && !summary.count) ||
		    (format->flags & FORMAT_TIMES && summary.count > MAX_SAMPLES_TO_LIST) ||
		    (format->flags & FORMAT_ONE_FILE && summary.weight > UINT32_MAX))
			continue;
		err = format->write(profile, &options, out);
		assert(err == 0 || err == -EOVERFLOW);
	}
}
