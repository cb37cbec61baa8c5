/* Why talking to an engine failed. Functions that take one fill it in whenever they fail. */
#pragma once

#include "base/macro.h"

struct fleet_error {
	char message[512];	/* one line of clean text, which never holds credentials */
	long http_status;	/* 0 if there was no reply */
	int64_t retry_after_ns; /* what the server asked for, or 0 */
};

/* Sets the message, and returns @err. */
PRINTF(3) int fleet_fail(struct fleet_error *error, int err, const char *format, ...);

static inline int fleet_no_memory(struct fleet_error *error)
{
	fleet_fail(error, 0, "out of memory");
	return -ENOMEM;
}
