/* ClickHouse's rows, each reply after its length. What is accepted makes a valid profile. */
#include <assert.h>

#include "base/clock.h"
#include "fleet/clickhouse/function_result.h"
#include "profile/codec/codec.h"

static struct reader next_reply(struct reader *input)
{
	size_t size = reader_uint(input, 1);
	size = MIN(size, reader_left(input));
	return reader_over(reader_bytes(input, size), size);
}

static void read_functions(struct reader input, enum flat_view view)
{
	struct selector selector = SELECTOR_ALL;
	selector.event = EVENT_CPU;
	const struct fleet_question question = { .selector = &selector, .flat_view = view };
	struct reader windows = next_reply(&input), sums = next_reply(&input);
	struct reader stacks = next_reply(&input), frames = next_reply(&input);

	CLEANUP(result_release) struct result times = { .question = &question };
	CLEANUP(function_result_release) struct function_result result = { 0 };
	struct fleet_answer answer;
	if (result_read_windows(&times, windows) < 0 || range_is_empty(times.extent) ||
	    function_result_init(&result, &question) < 0 ||
	    function_result_read_sums(&result, sums) < 0 ||
	    function_result_read_stacks(&result, next_reply(&input), UINT64_MAX) < 0 ||
	    result_note_frames(&result.named, stacks) < 0 ||
	    result_read_frames(&result.named, frames) < 0 ||
	    result_read_stacks(&result.named, stacks) < 0 ||
	    function_result_finish(&result, &times, &answer) < 0)
		return;

	CLEANUP(profile_free) struct profile *profile = answer.profile;
	CLEANUP(flat_rest_release) struct flat_rest rest = answer.flat;
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking ranks = { 0 };
	int err = rank_flat_profile(&by_function, profile, &rest, &tree, &ranks);
	assert(err == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keys[] = { "host", "comm", "route", "pid" };
	struct reader input = reader_over(data, size);
	uint8_t shape = reader_uint(&input, 1);
	read_functions(input, shape & 1 ? SHOWN_IN_ALL : SHOWN_IN_PROGRAM);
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
