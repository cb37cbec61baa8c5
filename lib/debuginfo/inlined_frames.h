/*
 * Inlined frames and source lines, added at query time from DWARF or Go's table, so that the daemon
 * reads none. Also the names from debug files that the daemon may not use, but the caller may.
 */
#pragma once

#include "debuginfo/debug_batch.h"

/*
 * Names the native frames that have no name, which reads no DWARF. With @wants_inlined, it then
 * gives each native frame its source line, and the FRAME_INLINED frames that it calls.
 *
 * This happens wherever a matching debug file is found. It renumbers the stacks, and leaves the old
 * frames unused. A missing or broken debug file is no error. Returns 0 or -ENOMEM, and @profile
 * stays valid either way.
 */
int add_debug_frames(struct profile *profile, bool wants_inlined,
		     const struct debug_options *options, struct notes *notes);
