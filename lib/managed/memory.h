/*
 * Another process's memory, which changes while it is read and may be hostile. Reads go through a
 * cache that lasts for one message, or for good where a decoder knows that the bytes stay. They are
 * rationed for each question, so that no structure can keep a decoder going. A failed read gives
 * zeros.
 */
#pragma once

#include "base/macro.h"

enum {
	MEMORY_BLOCK_BYTES = 1024,
	N_MEMORY_BLOCKS = 256,
	CONSTANT_BLOCK_BYTES = 4096,
	N_CONSTANT_BLOCKS = 512,
};

/* Zeroed but for the first two fields, it is ready. */
struct memory {
	/* Returns whether all @size bytes were there. */
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	void *context;
	uint64_t n_reads_left;
	uint64_t n_reads;     /* for this message */
	bool was_seen_moving; /* a decoder sets it, when its answer may be another in a moment */
	bool reads_constants; /* and this, around reads of what lasts as long as the process */
	uint64_t tags[N_MEMORY_BLOCKS], constant_tags[N_CONSTANT_BLOCKS];
	uint8_t blocks[N_MEMORY_BLOCKS * MEMORY_BLOCK_BYTES];
	uint8_t constant_blocks[N_CONSTANT_BLOCKS * CONSTANT_BLOCK_BYTES];
};

void memory_begin_message(struct memory *memory);
void memory_begin_question(struct memory *memory);

/* Whether the message has cost as much as one question may. */
bool memory_is_message_spent(const struct memory *memory);

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* For much that is read once. It passes the cache by. */
bool memory_read_through(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* An unsigned integer of at most 8 bytes. */
static inline uint64_t memory_uint(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;
	memory_read(memory, address, &value, size);
	return value;
}

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
	return memory_uint(memory, address, sizeof(uint64_t));
}

static inline int32_t memory_int(struct memory *memory, uint64_t address)
{
	return (int32_t)memory_uint(memory, address, sizeof(int32_t));
}

/* False unless it ends within @size bytes. @ret ends with a NUL either way. */
bool memory_string(struct memory *memory, uint64_t address, char *ret, size_t size);

/* The bytes from @address up to @end, one at a time. @failed sticks. */
struct memory_stream {
	struct memory *memory;
	uint64_t address, end;
	bool failed;
};

uint8_t stream_byte(struct memory_stream *stream);
uint64_t stream_uleb(struct memory_stream *stream);

static inline int64_t zigzag_decode(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}
