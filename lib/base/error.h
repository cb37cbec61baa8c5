/*
 * What a library has to tell a person, as values: why a call failed, and what went wrong on the way
 * without making it fail. Each is one line of clean text, which never holds credentials.
 */
#pragma once

#include "base/array.h"

/* A function that takes one fills it in whenever it returns a negative errno. */
struct error {
	char message[2048];
	bool is_usage;		/* what was asked makes no sense, so asking again is no use */
	long http_status;	/* of a server's refusal, or 0 */
	int64_t retry_after_ns; /* what that server asked for, or 0 */
};

/* Returns @err. The arguments may be raw names, or @error's own message. */
PRINTF(3) int error_set(struct error *error, int err, const char *format, ...);

#define ERROR_USAGE(error, ...) \
	(error_set(error, 0, __VA_ARGS__), (error)->is_usage = true, -EINVAL)

static inline int error_no_memory(struct error *error)
{
	error_set(error, 0, "out of memory");
	return -ENOMEM;
}

/* Zeroed, there are none. */
struct notes {
	ARRAY(char *) lines;
};

/* The note is dropped if @notes is NULL, or memory runs out. */
PRINTF(2) void notes_add(struct notes *notes, const char *format, ...);

/* For CLEANUP(notes_release). It leaves them empty. */
void notes_release_cleanup(struct notes *notes);
