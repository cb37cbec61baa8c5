/*
 * One file in which one process names its compiled code, and what has been read of it. It is open
 * only while it is read, so that its file system can be unmounted.
 */
#pragma once

#include "proc/host.h"
#include "profile/profile.h"
#include "runtime/jit/jit_file.h"

/* The part that a job works on. */
struct jit_file {
	bool is_found;
	enum frame_gap gap; /* why it gives no names, if it gives none */
	struct jit_place place;
	uint64_t size; /* with the time, as of when it was last read to its end */
	int64_t modified_ns;
	int64_t seen_ns; /* what is unread was written after this */
	bool was_begun_anew;
	bool has_skipped_own; /* or at least it may have */
	bool has_more;
	struct jit_batch batch;
};

struct jit_source {
	struct jit_file file; /* the job's, while there is one */
	struct jit_map map;
	/* As of the last job. */
	bool is_found;
	enum frame_gap gap;
	int64_t last_entry_ns;
};

void jit_source_init(struct jit_source *source);

/* Frees the names too. It can be read afresh. */
void jit_source_reset(struct jit_source *source);

/* What is known of the process that writes the file. */
struct jit_writer {
	int64_t born_ns;	     /* what is older is stale */
	int64_t monotonic_offset_ns; /* of its time namespace */
	bool may_be_older;	     /* since its exec was not seen */
};

/* Blocks. */
void jit_file_update(struct jit_file *file, enum jit_format format, struct host *host,
		     const struct request *request, const struct jit_writer *writer);

/* Takes in what jit_file_update() read. Returns whether that replaced all that was known. */
bool jit_source_absorb(struct jit_source *source, size_t max_bytes);
