/* One file in which one process names its compiled code, and what has been read of it. */
#pragma once

#include "profd/worker/errands.h"
#include "profile/profile.h"
#include "symbol/jit_file.h"

/* The part that an errand works on. */
struct jit_file {
	int fd;
	enum frame_gap gap; /* why it gives no names, if it gives none */
	struct jit_place place;
	uint64_t size;
	int64_t modified_ns;
	int64_t seen_ns; /* what is unread was written after this */
	bool was_begun_anew;
	bool has_more;
	struct jit_batch batch;
};

struct jit_source {
	struct jit_file file; /* the errand's, while there is one */
	struct jit_map map;
	/* As of the last errand. */
	bool is_open;
	enum frame_gap gap;
	int64_t last_entry_ns;
};

void jit_source_init(struct jit_source *source);

/* Frees the names too. It can be read afresh. */
void jit_source_reset(struct jit_source *source);
void jit_source_close(struct jit_source *source);

/* Whether an open file has anything new. It asks no server. If not, that is noted as of @now_ns. */
bool jit_source_has_changed(struct jit_source *source, int64_t now_ns);

/* Blocks. Opens the file by @request, unless that is NULL. What is older than @born_ns is stale. */
void jit_file_update(struct jit_file *file, enum jit_format format, struct errands *errands,
		     const struct request *request, int64_t born_ns);

/* Takes in what jit_file_update() read. Returns whether that replaced all that was known. */
bool jit_source_absorb(struct jit_source *source, size_t max_bytes);
