/* ClickHouse's rows, each reply after its length. What is accepted makes a valid profile. */
#include <assert.h>

#include "base/clock.h"
#include "fleet/clickhouse/result.h"
#include "profile/codec/codec.h"

static struct reader next_reply(struct reader *input)
{
	size_t size = reader_uint(input, 1);
	size = MIN(size, reader_left(input));
	return reader_over(reader_bytes(input, size), size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keys[] = { "host", "comm", "route", "pid" };
	struct reader input = reader_over(data, size);
	uint8_t shape = reader_uint(&input, 1);
	struct selector selector = SELECTOR_ALL;
	selector.no_stacks = shape & 1;
	selector.step_ns = shape & 2 ? 1000 * NS_PER_DAY : 0;
	const struct fleet_question question = { .selector = &selector,
						 .keys = keys,
						 .n_keys = (shape >> 3) % (ARRAY_SIZE(keys) + 1),
						 .all_labels = shape & 4 };
	struct reader windows = next_reply(&input), sums = next_reply(&input);
	struct reader stacks = next_reply(&input), frames = next_reply(&input);

	CLEANUP(result_release) struct result result = { .question = &question };
	CLEANUP(profile_free) struct profile *profile = NULL;
	if (result_read_windows(&result, windows) < 0 || result_read_sums(&result, sums) < 0 ||
	    result_note_frames(&result, stacks) < 0 || result_read_frames(&result, frames) < 0 ||
	    result_read_stacks(&result, stacks) < 0 || result_finish(&result, &profile) < 0)
		return 0;

	CLEANUP(free) void *bytes = NULL;
	CLEANUP(profile_free) struct profile *copy = NULL;
	int err = profile_encode(profile, &bytes, &size) ?: profile_decode(bytes, size, &copy);
	assert(err == 0);
	return 0;
}
