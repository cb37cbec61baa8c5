/* Whose files a path leads to, and since when. The ids are stored, so they can never change. */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "base/intern.h"

/* Of this machine, by its name and its machine ID, neither of which it gives away. Never 0. */
uint32_t host_id(void);

/* Of a root directory with the mounts below it, on one host. Never 0. */
static inline uint32_t root_id(uint32_t mount_namespace, uint32_t mount, uint64_t inode)
{
	uint64_t parts[] = { mount_namespace, mount, inode };
	return (uint32_t)hash_record(parts, sizeof(parts)) ?: 1;
}

/* Anyone can set a file's times, to values that would overflow. */
static inline int64_t file_time_ns(struct statx_timestamp time)
{
	return MIN(MAX(time.tv_sec, 0), INT64_MAX / NS_PER_S - 5) * NS_PER_S + time.tv_nsec;
}
