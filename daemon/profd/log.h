/* The daemon's messages go to stderr, which is the journal under systemd. */
#pragma once

#include "base/macro.h"

PRINTF(1) void log_message(const char *format, ...);

/* Adds the text of the negative errno @err, and returns it. */
PRINTF(2) int log_error(int err, const char *format, ...);
