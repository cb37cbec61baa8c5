/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Thins out a stream of hits that passes an allowance. It takes one at random from each run of
 * so many: totals then vary less than by a coin's toss, and no pattern can fall into step with it.
 */
#pragma once

#include "core/kernel_types.h"

struct pace {
	__u64 window_start_ns;
	__u32 n_hits;
	__u32 n_hits_before; /* in the window before */
	__u32 stride;	     /* the length of the run */
	__u32 n_left;
	__u32 chosen;
};

/* Whether to take this hit. Its chance was one in @pace->stride. */
static __always_inline bool pace_takes(struct pace *pace, __u64 now_ns, __u64 window_ns,
				       __u32 allowance)
{
	__u64 age_ns = now_ns - pace->window_start_ns;
	if (age_ns >= window_ns) {
		pace->n_hits_before = age_ns < 2 * window_ns ? pace->n_hits : 0;
		pace->window_start_ns = now_ns;
		pace->n_hits = pace->n_left = 0;
	}
	__u32 n_hits = ++pace->n_hits, n_left = pace->n_left;
	if (n_hits < pace->n_hits_before)
		n_hits = pace->n_hits_before;
	if (n_hits <= allowance) {
		pace->stride = 1;
		return true;
	}
	if (!n_left) {
		pace->stride = n_left = n_hits / allowance + 1;
		pace->chosen = bpf_get_prandom_u32() % n_left;
	}
	pace->n_left = --n_left;
	return n_left == pace->chosen;
}
