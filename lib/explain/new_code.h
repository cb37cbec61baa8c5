/* Whether a program's code changed between the two sides of a comparison. */
#pragma once

#include "explain/culprit.h"
#include "profile/range.h"

/*
 * A binary has changed if its path has another build ID. A script has if its file, which must still
 * be here, changed after the old processes began and before the new ones. @lead_up is the time in
 * which a server may have reloaded it into new workers. Returns 1, 0 or -ENOMEM.
 */
int has_new_code(const struct side sides[N_SIDES], struct time_range lead_up);
