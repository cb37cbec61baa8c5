/* Reads a compiler's perf map or jitdump piece by piece, while it is still being written. */
#pragma once

#include "object/source.h"
#include "runtime/jit/jit_map.h"

enum jit_format {
	JIT_DUMP,
	JIT_PERF_MAP,
	N_JIT_FORMATS,
};

/* How far a file has been read. Zeroed, it is at the start. */
struct jit_place {
	uint64_t offset;
	uint64_t last_bytes; /* a hash of those before it, to notice that the file was begun anew */
	bool has_own_times;
	bool is_in_long_line;
	int64_t last_entry_ns;
};

struct jit_reading {
	enum jit_format format;
	struct byte_source source;
	uint64_t size;
	int64_t earliest_ns, latest_ns; /* between which the unread part was written */
	int64_t monotonic_offset_ns;	/* these times less CLOCK_MONOTONIC */
};

/* Whether the file still holds what was read of it. */
bool jit_place_holds(const struct jit_place *place, const struct jit_reading *reading);

/* Passes over all that is there now. */
void jit_place_skip(struct jit_place *place, const struct jit_reading *reading);

/* Reads whole entries, for about a megabyte. Returns 1 if more are there, 0 if not, or -ENOMEM. */
int jit_file_read(struct jit_place *place, const struct jit_reading *reading,
		  struct jit_batch *batch);
