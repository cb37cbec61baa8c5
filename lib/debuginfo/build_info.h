/* What the debug files of one function's binaries say of the source that they were built from. */
#pragma once

#include "debuginfo/inlined_frames.h"
#include "debuginfo/source_text.h"
#include "profctl/debug/jobs.h"

struct builds {
	ARRAY(struct debug_job) jobs;
	ARRAY(uint64_t) addresses;
	uint32_t *by_file; /* a job + 1 */
};

/* For the frames whose entry in @functions is @function. *@ret starts zeroed. 0 or -ENOMEM. */
int builds_read(const struct profile *profile, const uint32_t *functions, uint32_t function,
		const struct inline_options *options, struct builds *ret);
void builds_release(struct builds *builds);

/* The answered job for a file of the profile, or NULL. */
const struct debug_job *builds_find(const struct builds *builds, uint32_t file);

enum checksum_verdict {
	CHECKSUM_ABSENT,
	CHECKSUM_AGREES,
	CHECKSUM_DIFFERS,
};

enum checksum_verdict build_check_checksum(const struct source_map *map, const char *path,
					   const struct source_text *text);

/* Whether a token starts or ends at each column of @path that @map has code for. */
bool build_fits_columns(const struct source_map *map, const char *path,
			const struct source_text *text);
