/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How much of a process is in memory. The kernel's counts lag by a few dozen pages on each CPU. */
#pragma once

#include "core/kernel_types.h"

const volatile __u32 page_bytes;

/* @kind is a constant. Linux 6.1's verifier allows no direct read of its array. */
#define COUNTED_PAGES(mm, kind)                                                                \
	(bpf_core_type_exists(struct mm_rss_stat)                                              \
		 ? BPF_CORE_READ((struct mm_struct___6_1 *)(mm), rss_stat.count[kind].counter) \
		 : (mm)->rss_stat[kind].count)

static __always_inline __u64 bytes_of_pages(__s64 n_pages)
{
	return n_pages > 0 ? n_pages * page_bytes : 0;
}

/* Anonymous and shared memory, which the kernel cannot drop as it does a file's pages. */
static __always_inline __u64 held_bytes(struct mm_struct *mm)
{
	return bytes_of_pages(COUNTED_PAGES(mm, MM_ANONPAGES) + COUNTED_PAGES(mm, MM_SHMEMPAGES));
}

/* Never 0, which in a record means unknown. */
static __always_inline __u64 resident_bytes(struct mm_struct *mm)
{
	return held_bytes(mm) + bytes_of_pages(COUNTED_PAGES(mm, MM_FILEPAGES)) ?: 1;
}
