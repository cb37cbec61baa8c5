/*
 * A recording is a store in one file. Errors: -EMEDIUMTYPE if the file is no store, -EBADMSG if it
 * is damaged, -EPROTONOSUPPORT if its format is too new.
 */
#pragma once

#include "profile/selector.h"

/*
 * Writes nothing, so @path may be in a read-only directory, or a pipe. -EFBIG past 2 GiB. It also
 * reads a history's file, but fails with -EBUSY while a daemon is writing that.
 */
int recording_query(const char *path, const struct selector *selector, struct profile **ret);

/* Turns the closed history in @directory into a recording, which replaces @path atomically. */
int recording_from_history(const char *directory, const char *path);

/* Writes @profile as a recording, which replaces @path atomically. */
int recording_write(const struct profile *profile, const char *path);
