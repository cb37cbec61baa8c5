/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads a task's own memory. */
#pragma once

#include "arch/arch.h"

/* Only a program that may sleep can read a task that @is_other than the running one. */
static __always_inline long read_task_memory(struct task_struct *task, bool is_other, void *bytes,
					     __u32 size, __u64 address)
{
	return read_unchecked((struct target){ task, is_other }, bytes, size, address);
}

static __always_inline bool is_within(__u64 address, __u64 low, __u64 high)
{
	return address - low < high - low;
}

/* Most words are no pointer at all, and a read that faults is slow. */
static __always_inline bool is_pointer(__u64 address)
{
	return is_within(address, 1 << 16, 1ULL << ARCH_ADDRESS_BITS) && address % 8 == 0;
}
