/*
 * The upper half of a window's losses says which events were off throughout. Events may share a
 * bit, which is then set only if all of them were off. The bits are stored, so they never change.
 */
#pragma once

#include "profile/profile.h"
#include "profile/string_list.h"

/* What the lower half keeps of a profile's. */
#define FLEET_LOSSES                                                          \
	(PROFILE_FOLDED_STACKS | PROFILE_POOLED_PROCESSES | PROFILE_DAMAGED | \
	 PROFILE_ISOLATED_CPUS | PROFILE_FOLDED_LABELS)

/* 0 for CPU time, which is always on. */
uint32_t event_off_bit(struct sized_string event);

uint32_t events_off_in(const struct profile *window);
