/*
 * Inlined frames and source lines, added at query time from DWARF or Go's table, so that the daemon
 * reads none. Also the names from debug files that the daemon may not use, but the caller may.
 */
#pragma once

#include "debuginfo/debug_batch.h"

/*
 * These replace frames wherever a matching debug file is found. They renumber the stacks, and leave
 * the old frames unused. A missing or broken debug file is no error. They return 0 or -ENOMEM, and
 * @profile stays valid either way.
 */

/* Names the native frames that have no name. It reads no DWARF. */
int add_missing_names(struct profile *profile, const struct debug_options *options,
		      struct notes *notes);

/* Gives each native frame its source line, and the FRAME_INLINED frames that it calls. */
int add_inlined_frames(struct profile *profile, const struct debug_options *options,
		       struct notes *notes);
