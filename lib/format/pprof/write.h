/* Profiles in pprof's format, for a file or for a server. */
#pragma once

#include "profile/profile.h"

/*
 * Encodes @profile, whose samples are of one event, as a gzipped profile.proto. Samples that differ
 * only in time and CPU are summed. @comments are lines of text, or NULL. Every string becomes valid
 * UTF-8, for which LC_CTYPE must be a UTF-8 locale. The caller frees *@ret.
 */
int pprof_encode(const struct profile *profile, const char *comments, void **ret, size_t *ret_size);
