/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The family of --pid: the named processes and their descendants. Its map has a byte for every
 * possible pid, so it is never full. Each fork writes its child's, so an exit need clear nothing.
 */
#pragma once

enum {
	MAX_NAMED_PIDS = 512,		   /* profctl holds a descriptor for each */
	N_POSSIBLE_PIDS = 4 * 1024 * 1024, /* the kernel's PID_MAX_LIMIT */
	PIDS_PER_FAMILY_PAGE = 4096,
};

struct family_page {
	unsigned char is_member[PIDS_PER_FAMILY_PAGE];
};
