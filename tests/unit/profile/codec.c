#define XXH_INLINE_ALL
#include <xxhash.h>

#include "generate.h"
#include "profile/codec/codec.h"
#include "profile/codec/columns.h"
#include "profile/merge.h"

static struct profile *some_profile(uint64_t seed, size_t n)
{
	struct profile *profile = profile_new();
	struct generator generator = generator_new(seed);
	generate(&generator, profile, (struct time_range){ T0, T0 + NS_PER_MINUTE }, n);
	return profile;
}

#define assert_same_array(a, b)                                                                   \
	do {                                                                                      \
		assert_int_equal((a).n, (b).n);                                                   \
		assert_true(!(a).n || !memcmp((a).items, (b).items, (a).n * sizeof(*(a).items))); \
	} while (0)

static void assert_identical(const struct profile *a, const struct profile *b)
{
	assert_same_array(a->strings.text, b->strings.text);
	assert_same_array(a->strings.offsets, b->strings.offsets);
	assert_same_array(a->files, b->files);
	assert_same_array(a->frames, b->frames);
	assert_same_array(a->nodes, b->nodes);
	assert_same_array(a->labels, b->labels);
	assert_same_array(a->events, b->events);
	assert_same_array(a->samples, b->samples);
	assert_same_spans(a, b);
	assert_int_equal(a->start_ns, b->start_ns);
	assert_int_equal(a->end_ns, b->end_ns);
	assert_int_equal(a->losses, b->losses);
}

static void assert_round_trip(const struct profile *profile)
{
	CLEANUP(free) void *bytes = NULL;
	size_t size;
	CLEANUP(profile_free) struct profile *copy = NULL;
	assert_ok(profile_encode(profile, &bytes, &size));
	assert_ok(profile_decode(bytes, size, &copy));
	assert_identical(copy, profile);
}

static void profiles_come_back_identical(UNUSED void **state)
{
	for (size_t n = 0; n < 5000; n = 2 * n + 1) {
		CLEANUP(profile_free) struct profile *profile = some_profile(n, n);
		assert_round_trip(profile);
	}
}

static void extreme_values_come_back(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = some_profile(1, 10);
	struct profile_frame frame = { .address = UINT64_MAX,
				       .line = UINT32_MAX,
				       .kind = FRAME_JIT };
	frame.name = checked_id(profile_add_string(profile, "\xff\n;\x1b"));
	struct profile_labels labels = { .pid = UINT32_MAX, .tid = 1, .uid = UINT32_MAX };
	struct profile_sample sample = {
		.time_ns = MAX_TIME_NS,
		.weight = UINT64_MAX,
		.count = UINT32_MAX,
		.stack = checked_id(
			profile_add_node(profile, 1, profile_add_frame(profile, &frame))),
		.labels = checked_id(profile_add_labels(profile, &labels)),
		.event = checked_id(profile_add_event(profile, "heap", UNIT_BYTES, UINT64_MAX)),
		.cpu = CPU_UNKNOWN,
	};
	assert_ok(ARRAY_PUSH(&profile->samples, sample));
	assert_ok(ARRAY_PUSH(&profile->samples, (struct profile_sample){ .cpu = 255 }));
	assert_ok(ARRAY_PUSH(&profile->samples, sample));
	profile->end_ns = MAX_TIME_NS;
	profile->losses = PROFILE_WIDENED;
	assert_round_trip(profile);
}

static void a_block_holds_only_what_is_new(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *live = profile_new();
	CLEANUP(profile_free) struct profile *copy = profile_new();
	CLEANUP(block_decoder_free) struct block_decoder *decoder = block_decoder_new();
	size_t sizes[3];
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		CLEANUP(block_encoder_free)
		struct block_encoder *encoder = block_encoder_new(profile_table_sizes(live));
		struct generator generator = generator_new(i / 2);
		live->samples.n = live->spans.n = copy->samples.n = copy->spans.n = 0;
		generate(&generator, live, (struct time_range){ T0, T0 + NS_PER_S }, 300);
		byte_array bytes;
		assert_ok(block_encoder_add(encoder, live));
		assert_ok(block_encoder_write(encoder, true, &bytes));
		assert_ok(block_decode(decoder, bytes.items, bytes.n,
				       &(struct block_needs){ .range = RANGE_ALL }, copy));
		assert_identical(copy, live);

		struct profile *alone = NULL;
		assert_int_equal(profile_decode(bytes.items, bytes.n, &alone), i ? -EBADMSG : 0);
		profile_free(alone);
		sizes[i] = bytes.n;
		ARRAY_RELEASE(&bytes);
	}
	assert_true(sizes[1] < sizes[0] * 2 / 3);
}

static void reseal(uint8_t *bytes, size_t size)
{
	uint64_t checksum =
		XXH3_64bits_withSeed(bytes + BLOCK_PREFIX_SIZE, size - BLOCK_PREFIX_SIZE, bytes[0]);
	memcpy(bytes + 1, &checksum, sizeof(checksum));
}

static void damage_is_refused_and_never_gives_a_bad_id(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = some_profile(2, 30);
	CLEANUP(free) uint8_t *bytes = NULL;
	size_t size;
	assert_ok(profile_encode(profile, (void **)&bytes, &size));
	for (size_t i = 0; i < size; i++) {
		CLEANUP(profile_free) struct profile *found = NULL;
		CLEANUP(profile_free) struct profile *selected = NULL;
		assert_int_equal(profile_decode(bytes, i, &found), -EBADMSG);
		bytes[i] ^= 1 << i % 8;
		assert_int_equal(profile_decode(bytes, size, &found), -EBADMSG);
		/* What passes with a true checksum must be sound enough to walk in full. */
		reseal(bytes, size);
		if (profile_decode(bytes, size, &found) == 0) {
			ARRAY_FOR_EACH(labels, &found->labels)
				labels->flags &= ~LABELS_TALLY;
			assert_ok(profile_select(found, &SELECTOR_EXACT, &selected));
			assert_same(selected, found, BY_EVERYTHING);
		}
		bytes[i] ^= 1 << i % 8;
		reseal(bytes, size);
	}
	bytes[0] = BLOCK_VERSION + 1;
	reseal(bytes, size);
	struct profile *found = NULL;
	assert_int_equal(profile_decode(bytes, size, &found), -EPROTONOSUPPORT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(profiles_come_back_identical),
		cmocka_unit_test(extreme_values_come_back),
		cmocka_unit_test(a_block_holds_only_what_is_new),
		cmocka_unit_test(damage_is_refused_and_never_gives_a_bad_id),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
