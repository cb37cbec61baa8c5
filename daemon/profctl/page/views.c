#include "profctl/page/views.h"

#include "profctl/cli/message.h"
#include "profctl/print/graph_heading.h"
#include "profctl/print/output.h"

const char *frames_name(enum frames_shown frames)
{
	return frames == FRAMES_ALL ? "all" : "program";
}

static int add_view(struct page *page, const struct answer *answer, const struct answer *base,
		    const struct key_list *keys, const char *selection)
{
	CLEANUP(free) char *caption = graph_caption(answer, base);
	const struct page_view view = {
		.profile = answer->profile,
		.base = base ? base->profile : NULL,
		.keys = keys,
		.has_all_labels = !backend_is_fleet(answer->backend),
		.is_coarse = answer->is_coarse,
		.event = answer->event,
		.frames = frames_name(answer->question.frames),
		.caption = caption,
		.selection = selection,
	};
	return !caption || page_add_view(page, &view) < 0 ? FAIL_NO_MEMORY() : 0;
}

static bool hides_frames(const struct answer *answer)
{
	return answer && (answer->hidden.names.n || answer->hidden.n_samples);
}

int add_views(struct page *page, struct answer *answer, struct answer *base,
	      const struct key_list *keys)
{
	CLEANUP(free) char *selection = NULL;
	int status = graph_selection(answer, base, &selection) ?:
		     drop_repeated_comms(answer, base, keys) ?:
		     add_view(page, answer, base, keys, selection);
	if (status)
		return status;
	if (answer_hide_runtime_frames(answer) < 0 ||
	    (base && answer_hide_runtime_frames(base) < 0))
		return FAIL_NO_MEMORY();
	return hides_frames(answer) || hides_frames(base)
		       ? add_view(page, answer, base, keys, selection)
		       : 0;
}
