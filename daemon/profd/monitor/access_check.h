/* Names what a container, or whoever started profd, keeps from it. */
#pragma once

#include "profd/settings.h"

/*
 * Logs each thing that is missing, with its remedy. It fails if nothing could be sampled, and for a
 * daemon of the whole machine also if stacks would be cut, which nobody might notice for days.
 */
int access_check(const struct settings *settings);
