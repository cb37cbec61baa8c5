#include "managed/memory.h"

#include <string.h>

#include "base/intern.h"

/* In reads from the cache. The largest tables of real programs need a tenth of it. */
#define RATION (8 * MIB)

enum {
	SYSTEM_CALL_COST = 128,
	BYTES_PER_READ = 32,
	FIRST_ADDRESS = 4096,
};

void memory_begin_message(struct memory *memory)
{
	memset(memory->tags, 0, sizeof(memory->tags));
	memory->n_reads = 0;
	memory_begin_question(memory);
}

void memory_begin_question(struct memory *memory)
{
	memory->n_reads_left = RATION;
	memory->was_seen_moving = false;
}

bool memory_is_message_spent(const struct memory *memory)
{
	return memory->n_reads >= RATION;
}

static bool spend(struct memory *memory, uint64_t n_reads)
{
	memory->n_reads += n_reads;
	memory->n_reads_left -= MIN(n_reads, memory->n_reads_left);
	return memory->n_reads_left;
}

bool memory_read_through(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	if (spend(memory, SYSTEM_CALL_COST + size / BYTES_PER_READ) && address >= FIRST_ADDRESS &&
	    address < INT64_MAX - size && memory->read(memory->context, address, bytes, size))
		return true;
	memset(bytes, 0, size);
	return false;
}

struct cache {
	uint64_t *tags;
	uint8_t *blocks;
	size_t n_blocks, block_bytes; /* powers of two */
};

/* Returns where @address is cached, or NULL. @ret_size bytes lie there. */
static const uint8_t *find_cached(struct memory *memory, uint64_t address, size_t *ret_size)
{
	struct cache cache = { memory->tags, memory->blocks, N_MEMORY_BLOCKS, MEMORY_BLOCK_BYTES };
	if (memory->reads_constants)
		cache = (struct cache){ memory->constant_tags, memory->constant_blocks,
					N_CONSTANT_BLOCKS, CONSTANT_BLOCK_BYTES };
	uint64_t start = address & -cache.block_bytes;
	size_t index = hash_u64(start) & (cache.n_blocks - 1);
	uint8_t *block = cache.blocks + index * cache.block_bytes;
	if (!start || !spend(memory, 1))
		return NULL;
	if (cache.tags[index] != start)
		cache.tags[index] =
			memory_read_through(memory, start, block, cache.block_bytes) ? start : 0;
	*ret_size = start + cache.block_bytes - address;
	return cache.tags[index] ? block + (address - start) : NULL;
}

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		const uint8_t *cached = find_cached(memory, address + done, &n);
		if (!cached) {
			memset(bytes, 0, size);
			return false;
		}
		n = MIN(size - done, n);
		memcpy((char *)bytes + done, cached, n);
	}
	return true;
}

bool memory_string(struct memory *memory, uint64_t address, char *ret, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		n = MIN(size - done, MEMORY_BLOCK_BYTES - (address + done) % MEMORY_BLOCK_BYTES);
		if (!memory_read(memory, address + done, ret + done, n))
			break;
		if (memchr(ret + done, '\0', n))
			return true;
	}
	*ret = '\0';
	return false;
}

uint8_t stream_byte(struct memory_stream *stream)
{
	uint8_t byte = 0;
	stream->failed = stream->failed || stream->address >= stream->end ||
			 !memory_read(stream->memory, stream->address++, &byte, 1);
	return byte;
}

uint64_t stream_uleb(struct memory_stream *stream)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = stream_byte(stream);
		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	stream->failed = true;
	return 0;
}
