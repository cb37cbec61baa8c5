/*
 * A block is what a profile's tables gained since the block before it, with some samples and
 * spans. Decoding a run of blocks in order rebuilds the tables, so a stack is stored once however
 * many blocks use it. The layout is in columns.h.
 */
#pragma once

#include "profile/range.h"

/* How many records each table has. */
struct table_sizes {
	size_t strings, files, frames, nodes, labels, events;
};

/* Where a first block starts: every profile has its records 0. */
#define TABLE_SIZES_EMPTY ((struct table_sizes){ 1, 1, 1, 1, 1, 1 })

struct table_sizes profile_table_sizes(const struct profile *profile);

static inline bool table_sizes_equal(struct table_sizes a, struct table_sizes b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

/* The most memory that decoded blocks may fill, far above any real profile. */
#define MAX_DECODED_BYTES (2 * GIB)

struct block_encoder;

/* For a block that follows those which brought the tables to @base. */
struct block_encoder *block_encoder_new(struct table_sizes base);
void block_encoder_free(struct block_encoder *encoder);
DEFINE_CLEANUP(struct block_encoder *, block_encoder_free)

/*
 * Adds the new records of @profile, and all its samples and spans. A time before 0 or after
 * MAX_TIME_NS becomes that limit. On failure the encoder is unchanged.
 */
int block_encoder_add(struct block_encoder *encoder, const struct profile *profile);

size_t block_encoder_bytes(const struct block_encoder *encoder);

/* Holds every sample and span that was added. */
struct time_range block_encoder_extent(const struct block_encoder *encoder);

/* Writes the block to *@ret, which the caller releases. */
int block_encoder_write(const struct block_encoder *encoder, bool compress, byte_array *ret);

/* All of @profile as a first block. */
int block_encode(const struct profile *profile, bool compress, byte_array *ret,
		 struct time_range *ret_extent);

/* What a reader needs of a block. The rest is not even decompressed. */
struct block_needs {
	struct time_range range; /* a block wholly outside it adds no samples and no spans */
	bool no_stacks;		 /* the same for every block of a run: all stacks become 0 */
};

/* Holds buffers, for any number of blocks and runs. */
struct block_decoder;

struct block_decoder *block_decoder_new(void);
void block_decoder_free(struct block_decoder *decoder);
DEFINE_CLEANUP(struct block_decoder *, block_decoder_free)

/*
 * Appends a block to @profile, which holds the blocks before it, and checks every id. -EBADMSG,
 * -EPROTONOSUPPORT, or -E2BIG past MAX_DECODED_BYTES. After a failure @profile is only fit to free.
 */
int block_decode(struct block_decoder *decoder, const void *bytes, size_t size,
		 const struct block_needs *needs, struct profile *profile);

/* What a block says of itself. */
struct block_outline {
	struct table_sizes base; /* before it */
	struct table_sizes end;	 /* after it */
	struct time_range extent;
};

/* Checks the checksum, and needs no earlier block. Fails as block_decode() does. */
int block_read_outline(struct block_decoder *decoder, const void *bytes, size_t size,
		       struct block_outline *ret);
