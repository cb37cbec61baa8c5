/* Numbers that say whose files a path leads to. They are stored, so they can never change. */
#pragma once

#include "base/intern.h"

/* Of this machine, by its name and its machine ID, neither of which it gives away. Never 0. */
uint32_t host_id(void);

/* Of a root directory with the mounts below it, on one host. Never 0. */
static inline uint32_t root_id(uint32_t mount_namespace, uint32_t mount, uint64_t inode)
{
	uint64_t parts[] = { mount_namespace, mount, inode };
	return (uint32_t)hash_record(parts, sizeof(parts)) ?: 1;
}
