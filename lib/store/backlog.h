/*
 * The blocks that are not yet on disk, oldest first. Ids count from 1 for each backlog. The caller
 * does the locking.
 */
#pragma once

#include "store/part.h"

/*
 * Beyond half of this, new samples with long rare stacks or labels are folded. Beyond all of it,
 * the oldest segments are dropped, and only their spans stay, with every sample counted as lost.
 */
#define MAX_BACKLOG_BYTES (6 * MIB)

struct waiting_block {
	struct waiting_block *prev, *next;
	struct block block;
	struct block_encoder *encoder;	  /* until the block has its bytes */
	ARRAY(struct profile_span) spans; /* with strings of the backlog's */
	uint64_t n_samples;		  /* that its spans count as kept */
	size_t memory;
	bool sealed;  /* takes no more samples */
	bool is_loss; /* stands for segments that were dropped */
};

/* Zeroed, it is empty. */
struct backlog {
	struct waiting_block *blocks;
	struct waiting_block *claimed; /* read by the writer without the lock, so never dropped */
	int64_t last_id;
	size_t memory;
	uint64_t n_samples;
	uint64_t n_dropped;
	struct string_table event_lists;

	int64_t segment; /* the open one, or 0 */
	struct table_sizes segment_tables;
	struct time_range segment_extent;
	uint64_t segment_samples;
};

typedef ARRAY(struct block) block_array;

void backlog_release(struct backlog *backlog);
void block_array_release(block_array *blocks);

/* Whether taking @live would bring it past half of its limit. */
bool backlog_is_pressed(const struct backlog *backlog, const struct profile *live);

/* As history_take(). */
int backlog_take(struct backlog *backlog, struct profile *live, bool last);

/* Seals the oldest block that has an id above @after, and lends it to the writer. NULL if none. */
struct waiting_block *backlog_claim(struct backlog *backlog, int64_t after);

/* Ends the loan. Takes over @bytes, if the writer has made them. */
void backlog_return(struct backlog *backlog, byte_array bytes, bool written);

/* Makes the next take start a segment, with a full copy of the live tables. */
void backlog_end_segment(struct backlog *backlog);

/* Drops the blocks that lean on ones already written, because those are lost. */
void backlog_drop_dependents(struct backlog *backlog);

int64_t backlog_first_unwritten(const struct backlog *backlog);

/* The lowest segment that may still gain a block on disk. */
int64_t backlog_first_unfinished(const struct backlog *backlog);

/* Appends a copy of every block of the segments that reach into @range, with @id_base added. */
int backlog_copy(const struct backlog *backlog, struct time_range range, int64_t id_base,
		 block_array *copies);
