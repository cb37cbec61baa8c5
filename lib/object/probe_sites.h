/* Where in an ELF file a uprobe belongs: at a function's start, or at a USDT probe. */
#pragma once

#include "base/macro.h"

enum {
	MAX_PROBE_SITES = 256
};

struct probe_site {
	uint64_t file_offset;
	uint64_t semaphore_offset; /* in the file too, or 0 */
};

struct probe_sites {
	uint32_t n;
	struct probe_site items[MAX_PROBE_SITES];
};

struct probe_target {
	const char *provider; /* NULL for a function */
	const char *name;
	/* May be NULL. Says whether a symbol that is not spelt as @name stands for it. */
	bool (*is_alias)(const char *symbol, const char *name);
};

/*
 * -ENOEXEC if it is no program or library of a known machine, -ENOENT if there is no such site,
 * -E2BIG if there are too many, and -ENOTSUP for an indirect function, whose symbol is only its
 * resolver's.
 */
int probe_sites_find(int fd, const struct probe_target *target, struct probe_sites *ret);
