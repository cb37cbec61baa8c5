/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Tells a process's growth from its churn: only what passes its own high-water mark is new ground.
 * It calls no helper, so that it can be tested outside the kernel.
 */
#pragma once

#include <linux/types.h>

enum {
	MIN_SIZE_STEP_BYTES = 512 * 1024,
	MAX_SIZE_STEP_BYTES = 3 * MIN_SIZE_STEP_BYTES,
};

#define HIGH_WATER_LIFETIME_NS 60000000000ULL

struct high_water {
	__u64 mark_bytes;
	__u64 bytes;	  /* at the last look */
	__u64 near_ns;	  /* when the size was last within a quarter of the mark */
	__u64 step_bytes; /* how far it must move for the next look */
};

/* What the process has by now, as from a fork, is not its growth. */
static inline void high_water_start(struct high_water *water, __u64 bytes, __u64 now_ns)
{
	*water = (struct high_water){ bytes, bytes, now_ns, MIN_SIZE_STEP_BYTES };
}

static inline __u64 high_water_distance(const struct high_water *water, __u64 bytes)
{
	return bytes > water->bytes ? bytes - water->bytes : water->bytes - bytes;
}

/* Takes a look, and returns the bytes gained. */
static inline __u64 high_water_move(struct high_water *water, __u64 bytes, __u64 now_ns,
				    __u32 random)
{
	/* One peak must not hide a later leak for ever. */
	if (water->bytes >= water->mark_bytes - water->mark_bytes / 4)
		water->near_ns = now_ns;
	else if (now_ns > water->near_ns + HIGH_WATER_LIFETIME_NS)
		high_water_start(water, water->bytes, now_ns);

	water->bytes = bytes;
	water->step_bytes =
		MIN_SIZE_STEP_BYTES + random % (MAX_SIZE_STEP_BYTES - MIN_SIZE_STEP_BYTES);
	if (bytes < water->mark_bytes + MIN_SIZE_STEP_BYTES)
		return 0;
	__u64 gain = bytes - water->mark_bytes;
	water->mark_bytes = bytes;
	return gain;
}
