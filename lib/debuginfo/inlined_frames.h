/*
 * Inlined frames and source lines, added at query time from DWARF, so that the daemon never has
 * to read any. Also the names from debug files that the daemon may not use, but the caller may.
 */
#pragma once

#include "profile/profile.h"

struct inline_options {
	bool is_names_only;	     /* read no DWARF */
	bool debuginfod;	     /* ask $DEBUGINFOD_URLS for debug files that are not here */
	int64_t debuginfod_limit_ns; /* for all downloads together; 0 for the default */
};

/*
 * Gives each native frame its source line, the FRAME_INLINED frames that it calls, and a name if it
 * has none, wherever a matching debug file is found. Renumbers the stacks, and leaves the frames
 * that it replaces unused. It forks, and may write to stderr. A missing or broken debug file is no
 * error. Returns 0 or -ENOMEM; *@profile stays valid either way.
 */
int add_inlined_frames(struct profile **profile, const struct inline_options *options);
