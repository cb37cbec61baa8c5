/*
 * A recording is a store in one file. Errors: -EMEDIUMTYPE if the file is no store, -EBADMSG if
 * none of it can be read, -EPROTONOSUPPORT if its format is too new.
 */
#pragma once

#include "profile/selector.h"

#define MAX_RECORDING_BYTES (2 * GIB)

/*
 * Writes nothing, so @path may be in a read-only directory, or a pipe. -EFBIG past 2 GiB. It also
 * reads a history's file with its log, but fails with -EBUSY while a daemon is writing that.
 */
int recording_query(const char *path, const struct selector *selector, struct profile **ret);

/* Turns the closed history in @directory into a recording, which replaces @path atomically. */
int recording_from_history(const char *directory, const char *path);

/* Writes @profile as a recording, which replaces @path atomically. */
int recording_write(const struct profile *profile, const char *path);
