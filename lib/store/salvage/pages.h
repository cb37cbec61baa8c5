/*
 * A store's file and log as bare pages, read without SQLite, which gives up at the first fault and
 * forgets the rest of a log after one. Closing these drops the locks that SQLite holds in the same
 * process, so no connection to the file may be open.
 */
#pragma once

#include "base/array.h"
#include "store/database.h"

struct pages {
	const uint8_t *image; /* borrowed; or else they are in @fd */
	size_t size;
	int fd;
	int log_fd;
	ARRAY(uint32_t) frames; /* by page: 1 + its last frame in the log, or 0 */
	uint32_t n;		/* they count from 1 */
	bool has_damaged_log;
};

#define PAGES_NONE ((struct pages){ .fd = -1, .log_fd = -1 })

/* *@ret starts as PAGES_NONE, and is released in any case. */
int pages_open(const char *path, struct pages *ret);
struct pages pages_over(const uint8_t *image, size_t size);
void pages_release_cleanup(struct pages *pages);

/* What cannot be read comes as zeros. */
void pages_read(const struct pages *pages, uint32_t number, uint8_t page[STORE_PAGE_SIZE]);

/* Whether the header counts more pages than there are. */
bool pages_are_cut_short(const struct pages *pages);

/* Checks what SQLite would believe: the header, and the log. */
bool pages_look_sound(const struct pages *pages);

static inline uint64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}
