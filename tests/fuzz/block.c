/* The block decoder, and all that trusts what it passes. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/reader.h"
#include "profile/codec/codec.h"
#include "profile/codec/columns.h"
#include "profile/fold/fold.h"
#include "profile/merge.h"

enum {
	/* Larger claims are honoured up to MAX_DECODED_BYTES, which libFuzzer takes for a fault. */
	MAX_CLAIMED_SIZE = 1 << 20,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static uint64_t total_weight(const struct profile *profile)
{
	uint64_t weight = 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		weight += sample->weight;
	return weight;
}

static bool claims_too_much(const uint8_t *data, size_t size)
{
	struct reader block = reader_over(data, size);
	reader_seek(&block, BLOCK_PREFIX_SIZE);
	while (reader_left(&block)) {
		if (reader_uleb(&block) > MAX_CLAIMED_SIZE)
			return true;
		reader_bytes(&block, reader_uleb(&block));
	}
	return false;
}

static void use(struct profile *profile)
{
	CLEANUP(free) void *bytes = NULL;
	size_t size;
	CLEANUP(profile_free) struct profile *copy = NULL;
	require(profile_encode(profile, &bytes, &size) == 0);
	require(profile_decode(bytes, size, &copy) == 0);
	require(total_weight(copy) == total_weight(profile));

	/* Snapshots replace each other, so their total may shrink. */
	bool has_levels = false;
	ARRAY_FOR_EACH(labels, &profile->labels) {
		labels->flags &= ~LABELS_TALLY;
		has_levels |= labels->flags & LABELS_LEVEL;
	}
	CLEANUP(profile_free) struct profile *summary = NULL;
	CLEANUP(profile_free) struct profile *stacks = NULL;
	require(profile_select(profile, &SELECTOR_ALL, &summary) == 0);
	require(profile_fold(&summary, 3) == 0);
	require(profile_select(summary, &SELECTOR_EXACT, &stacks) == 0);
	require(has_levels || total_weight(stacks) == total_weight(profile));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < BLOCK_PREFIX_SIZE || claims_too_much(data, size))
		return 0;
	CLEANUP(free) uint8_t *block = malloc(size);
	require(block);
	memcpy(block, data, size);
	uint64_t checksum =
		XXH3_64bits_withSeed(data + BLOCK_PREFIX_SIZE, size - BLOCK_PREFIX_SIZE, data[0]);
	memcpy(block + 1, &checksum, sizeof(checksum));

	CLEANUP(block_decoder_free) struct block_decoder *decoder = block_decoder_new();
	for (int no_stacks = 0; no_stacks <= 1; no_stacks++) {
		CLEANUP(profile_free) struct profile *profile = profile_new();
		struct block_needs needs = { .range = RANGE_ALL, .no_stacks = no_stacks };
		if (block_decode(decoder, block, size, &needs, profile) == 0)
			use(profile);
	}
	return 0;
}

static byte_array sound_block(unsigned seed)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	for (uint32_t i = 1; i <= seed % 40; i++) {
		struct profile_frame frame = { .address = i % 3 };
		frame.name = profile_add_string(profile, i % 2 ? "main" : "work");
		frame.file = profile_add_file(profile, "/bin/a", "ab");
		struct profile_labels labels = { .pid = i % 5, .comm = frame.name };
		struct profile_sample sample = { 1000 * i, 99, 1, .cpu = i % 2 };
		sample.stack = profile_add_node(profile, profile->nodes.n / 2,
						profile_add_frame(profile, &frame));
		sample.labels = profile_add_labels(profile, &labels);
		sample.event = profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, 100);
		require(ARRAY_PUSH(&profile->samples, sample) == 0);
	}
	require(ARRAY_PUSH(&profile->spans, (struct profile_span){ 5, 50000, 1, 2, 3, 4, 0 }) == 0);
	byte_array bytes;
	struct time_range extent;
	require(block_encode(profile, seed / 40 % 2, &bytes, &extent) == 0);
	return bytes;
}

/* Now and then starts over from a sound block, so that no corpus has to be kept. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (seed % 101 == 0) {
		byte_array bytes = sound_block(seed);
		size = MIN(bytes.n, max_size);
		memcpy(data, bytes.items, size);
		ARRAY_RELEASE(&bytes);
	}
	return LLVMFuzzerMutate(data, size, max_size);
}
