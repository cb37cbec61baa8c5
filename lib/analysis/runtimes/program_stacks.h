/*
 * The program's view of a stack, for --frames program. A runtime's own frames are left out, and so
 * count in their callers. Each stretch of garbage collection or compilation becomes one frame:
 *
 *	_start;Py_RunMain;load (a.py);PyList_New;gc_collect_main;visit_decref;memset
 *	_start;load (a.py);[garbage collection];memset
 *
 * The outermost frame stays. So does all of a stack that has neither a function of the program nor
 * such work, since there is nothing to charge its frames to.
 */
#pragma once

#include "profile/profile.h"

/* What the samples' stacks have lost. Zeroed, it is nothing. */
struct hidden_frames {
	uint64_t n_samples;    /* whose innermost frame it was, and which now count in another */
	ARRAY(uint32_t) names; /* strings of the profile, each once */
};

/*
 * Renumbers the stacks of @profile, and keeps its samples and their order. *@ret starts zeroed, and
 * is released in any case. Returns 0 or -ENOMEM, and @profile stays valid either way.
 */
int hide_runtime_frames(struct profile *profile, struct hidden_frames *ret);

/* For CLEANUP(hidden_frames_release). */
static inline void hidden_frames_release_cleanup(struct hidden_frames *hidden)
{
	ARRAY_RELEASE(&hidden->names);
}
