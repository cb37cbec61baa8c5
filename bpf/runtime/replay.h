/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Lets a step read a blocked thread's memory. That needs the task, which Linux 6.1 lets no global
 * function take. So the step reads from copies, and at the first one that is missing it is undone,
 * the copy is made, and it runs again.
 */
#pragma once

#include "runtime/definitions.h"

enum {
	MAX_COPIES = 96,		  /* for one step; past them, its reads fail */
	MAX_COPY_BYTES = MAX_LINES_BYTES, /* and they fail if they are larger */
	COPIES_BYTES = 3 * MAX_COPY_BYTES,
};

struct copy {
	__u64 address, size;
	__u64 place; /* in the kernel; 0 if it could not be read */
};

struct replay {
	__u64 n_copies, n_bytes;
	struct copy wanted;
	struct copy copies[MAX_COPIES];
	struct walk_state before;
	__u8 bytes[COPIES_BYTES];
};

/* One thread scans, so there is one of these. */
ONE_VALUE_MAP(replays, struct replay);

const volatile bool has_replays;

__noinline __u64 find_copy(struct walker *walker, __u64 address, __u32 size)
{
	struct replay *replay = has_replays ? first_value(&replays) : NULL;
	if (!walker || !replay || walker->has_missed)
		return 0;
	for (__u32 i = 0; i < MAX_COPIES; i++) {
		if (i == replay->n_copies) {
			replay->wanted = (struct copy){ address, size, 0 };
			walker->has_missed = true;
			break;
		}
		if (replay->copies[i].address == address && replay->copies[i].size == size)
			return replay->copies[i].place;
	}
	return 0;
}

static __always_inline void make_wanted_copy(struct replay *replay, struct task_struct *task)
{
	const struct target target = OTHER_TASK(task);
	if (may_read(target, replay->wanted.address)) {
		__u64 start = replay->n_bytes, size = replay->wanted.size;
		barrier_var(start);
		barrier_var(size);
		if (start <= COPIES_BYTES - MAX_COPY_BYTES && size <= MAX_COPY_BYTES &&
		    !read_unchecked(target, replay->bytes + start, size, replay->wanted.address)) {
			replay->wanted.place = (__u64)(replay->bytes + start);
			replay->n_bytes += (replay->wanted.size + 7) & ~7;
		}
	}
	__u64 n = replay->n_copies++;
	barrier_var(n);
	if (n < MAX_COPIES)
		replay->copies[n] = replay->wanted;
}

static __always_inline void begin_attempt(struct replay *replay, struct walker *walker)
{
	if (walker->has_missed) {
		bpf_probe_read_kernel(&walker->state, sizeof(walker->state), &replay->before);
	} else {
		bpf_probe_read_kernel(&replay->before, sizeof(walker->state), &walker->state);
		replay->n_copies = replay->n_bytes = 0;
	}
	walker->has_missed = false;
}
