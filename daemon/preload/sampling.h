/*
 * The heap library's sampling. Each thread counts down the bytes to its next sample, and a table
 * holds the addresses of the sampled blocks, so that only their frees are told of. Nothing here
 * allocates, locks, calls the kernel or changes errno.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))

enum {
	BUCKET_BITS = 15,
	SLOTS_PER_BUCKET = 8, /* a cache line */
};

struct address_table {
	/* Nearly every free stops at a 0 here, in memory that is small enough to stay cached. */
	_Atomic uint8_t n_used[1 << BUCKET_BITS];
	_Alignas(64) _Atomic uintptr_t slots[SLOTS_PER_BUCKET << BUCKET_BITS];
};

extern struct address_table sampled;

/* 0 until the thread's first allocation. */
extern __thread size_t bytes_to_sample __attribute__((tls_model("initial-exec")));

/* Reads the environment. Called once, before any other thread exists. */
void sampling_start(void);

void sample_allocation(void *block, size_t size);

/*
 * Counts a block that the real allocator has just given. @countdown is bytes_to_sample from before
 * that call: if it has moved, the allocator has called another of our functions, which has counted.
 */
static inline void *count_allocation(void *block, size_t size, size_t countdown)
{
	size_t counted = size ?: 1;
	if (!block || bytes_to_sample != countdown)
		return block;
	if (__builtin_expect(counted < countdown, 1))
		bytes_to_sample = countdown - counted;
	else
		sample_allocation(block, counted);
	return block;
}

static inline size_t bucket_of(const void *block)
{
	return (uintptr_t)block * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS);
}

static inline bool may_be_sampled(const void *block)
{
	return __builtin_expect(
		atomic_load_explicit(&sampled.n_used[bucket_of(block)], memory_order_relaxed), 0);
}

/*
 * Takes @block out of the table, and returns its slot, or NULL if it was not sampled. The slot
 * stays reserved until it is released or restored: the address may be another thread's by then.
 */
_Atomic uintptr_t *reserve_slot(const void *block);
void release_slot(_Atomic uintptr_t *slot);
void restore_slot(_Atomic uintptr_t *slot, const void *block);

/* To be called before the block goes back to the allocator. */
static inline void count_free(const void *block)
{
	_Atomic uintptr_t *slot = may_be_sampled(block) ? reserve_slot(block) : NULL;
	if (slot)
		release_slot(slot);
}

#pragma GCC visibility pop
