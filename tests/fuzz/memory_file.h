/* For fuzzers whose parser reads from a descriptor. */
#pragma once

#include <sys/mman.h>

#include "base/macro.h"

static inline int memory_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return fd;
}
