/* Adds up the samples of one profile that are alike in all but count and weight. */
#pragma once

#include "profile/import.h"

/*
 * @slots is an index of @profile's samples. It starts zeroed, and is released when they change in
 * any other way.
 */
int profile_add_to_sum(struct profile *profile, id_map *slots, const struct profile_sample *sample);
