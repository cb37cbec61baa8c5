/* gprof reads the profile of one executable. */
#pragma once

#include "profile/profile.h"

/*
 * The file whose path, or last part of it, is @name; or if that is NULL, the hottest program.
 * -ENOENT if no sample has an address in such a file.
 */
int gmon_choose_executable(const struct profile *profile, const char *name);
