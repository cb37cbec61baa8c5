/* What is kept of a reader's answers, and for which samples it holds. */
#include <setjmp.h>
#include <stdarg.h>

#include "runtime/readers/read_walk.h"

#include <cmocka.h>

#define ASKED_NS (10 * NS_PER_S)

static const struct place_key leaf = { .kind = QUESTION_LEAF },
			      caller = { .kind = QUESTION_CALLER };
static const struct answer function = { .code = 1, .kind = CODE_FUNCTION, .n_frames = 1 };

static struct target target;
static uint64_t epoch; /* of the next reading */

static int tear_down(UNUSED void **state)
{
	target_forget(&target);
	epoch = 0;
	return 0;
}

/* The reply has one frame, of which the last @n_missing bytes are cut off. */
static bool learn_cut(struct place *place, struct answer answer, uint16_t name_size,
		      size_t n_missing)
{
	struct {
		struct answer answer;
		struct answered_frame frame;
		char text[2 * MAX_NAME_BYTES];
	} reply = { answer, { .name_size = name_size }, "name" };
	struct reader in =
		reader_over(&reply, offsetof(typeof(reply), text) + name_size - n_missing);
	return places_learn(&target.places, place, &in, ASKED_NS, epoch);
}

static struct place *learn(const struct place_key *key, uint64_t address, struct answer answer)
{
	struct place *place = places_find(&target.places, key, address)
				      ?: places_add(&target.places, key, address);
	assert_true(learn_cut(place, answer, 4, 0));
	return place;
}

static void a_range_serves_leaves_within_their_block(UNUSED void **state)
{
	struct answer wide = function;
	wide.before = 0x10;
	wide.after = 0x1000;
	const struct place *place = learn(&leaf, 0x1020, wide);
	assert_null(places_find(&target.places, &leaf, 0x100f));
	assert_ptr_equal(places_find(&target.places, &leaf, 0x1010), place);
	assert_ptr_equal(places_find(&target.places, &leaf, 0x10ff), place);
	assert_null(places_find(&target.places, &leaf, 0x1100));
	assert_null(places_find(&target.places, &caller, 0x1020));

	/* A check covers less code. */
	const struct place_key checked = { .check = 1 };
	place = learn(&checked, 0x1020, wide);
	assert_ptr_equal(places_find(&target.places, &checked, 0x103f), place);
	assert_null(places_find(&target.places, &checked, 0x1040));

	learn(&caller, 0x1020, wide);
	assert_null(places_find(&target.places, &caller, 0x1021));
}

static void every_place_is_found_after_the_table_has_grown(UNUSED void **state)
{
	for (uint64_t address = 0; address < 5000; address++)
		learn(&caller, address, function);
	for (uint64_t address = 0; address < 5000; address++)
		assert_int_equal(places_find(&target.places, &caller, address)->address, address);
}

static void an_answer_that_makes_no_sense_changes_nothing(UNUSED void **state)
{
	struct place *place = places_add(&target.places, &caller, 1);
	static const struct answer senseless[] = {
		{ .kind = N_CODE_KINDS },
		{ .kind = CODE_UNCHANGED },
		{ .kind = CODE_FUNCTION },
		{ .kind = CODE_NONE, .n_frames = 1 },
		{ .kind = CODE_FUNCTION, .n_frames = 2 },
		{ .kind = CODE_FUNCTION, .n_frames = MAX_PLACE_FRAMES + 1 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(senseless); i++)
		assert_false(learn_cut(place, senseless[i], 4, 0));
	assert_false(learn_cut(place, function, 4, 1));
	assert_false(learn_cut(place, function, MAX_NAME_BYTES + 1, 0));
	assert_int_equal(place->valid_ns, 0);
	assert_int_equal(place->answer.n_frames, 0);
}

static bool must_ask(int64_t time_ns, uint64_t mark)
{
	struct read_walk walk = { .target = &target, .time_ns = time_ns, .may_ask = true };
	read_walk_find(&walk, &caller, 1, mark);
	return walk.has_asked;
}

static void an_answer_holds_for_earlier_samples_and_those_with_their_mark(UNUSED void **state)
{
	assert_true(must_ask(ASKED_NS, 5));
	assert_true(must_ask(ASKED_NS, 5));
	assert_int_equal(target.queued.n, 1);
	learn(&caller, 1, function);
	assert_true(must_ask(ASKED_NS + 1, 5));
	assert_false(must_ask(ASKED_NS, 5));
	assert_false(must_ask(ASKED_NS + NS_PER_HOUR, 5));
	assert_true(must_ask(ASKED_NS + 2 * NS_PER_HOUR, 6));
	assert_true(must_ask(ASKED_NS + 2 * NS_PER_HOUR, 0));
}

static void other_code_at_the_address_ends_the_mark(UNUSED void **state)
{
	learn(&caller, 1, function);
	assert_false(must_ask(ASKED_NS, 5));
	assert_int_equal(learn(&caller, 1, (struct answer){ .kind = CODE_UNCHANGED })->mark, 5);
	struct answer other = function;
	other.code++;
	learn(&caller, 1, other);
	assert_true(must_ask(ASKED_NS + 1, 5));
}

static bool is_trusted(int64_t time_ns)
{
	return read_walk_find(&(struct read_walk){ .target = &target, .time_ns = time_ns }, &caller,
			      1, 0);
}

static void with_no_reader_to_ask_an_answer_holds_for_three_seconds(UNUSED void **state)
{
	assert_false(is_trusted(ASKED_NS));
	learn(&caller, 1, function);
	assert_true(is_trusted(ASKED_NS + 3 * NS_PER_S - 1));
	assert_false(is_trusted(ASKED_NS + 3 * NS_PER_S));
}

static void a_passing_answer_holds_for_no_later_sample(UNUSED void **state)
{
	struct answer passing = function;
	passing.is_passing = true;
	learn(&caller, 1, passing);
	assert_false(must_ask(ASKED_NS, LASTING_MARK));
	assert_true(must_ask(ASKED_NS + 1, LASTING_MARK));
	assert_false(is_trusted(ASKED_NS + 1));
}

static void a_function_that_was_being_moved_is_read_twice_more(UNUSED void **state)
{
	const struct place_key key = { .identity = 1, .kind = QUESTION_CALLER };
	for (int n = 1; n <= 3; n++) {
		struct read_walk walk = { .target = &target, .time_ns = ASKED_NS, .may_ask = true };
		learn(&key, 1, (struct answer){ .is_passing = true });
		read_walk_find(&walk, &key, 1, LASTING_MARK);
		assert_int_equal(walk.has_asked, n < 3);
	}
	assert_true(target.next_round_ns > ASKED_NS);
}

static bool holds_in(uint64_t sample_epoch)
{
	struct read_walk walk = {
		.target = &target, .time_ns = ASKED_NS - 1, .may_ask = true, .epoch = sample_epoch
	};
	return read_walk_find(&walk, &caller, 1, 0);
}

static void an_answer_from_after_functions_were_freed_serves_no_earlier_sample(UNUSED void **state)
{
	epoch = 5;
	learn(&caller, 1, function);
	assert_true(holds_in(5));
	assert_false(holds_in(4));
	epoch = 7;
	learn(&caller, 1, function);
	assert_true(holds_in(5));
	assert_false(holds_in(6));
	assert_true(holds_in(7));
}

static void places_are_added_only_as_far_as_they_can_be_asked_about(UNUSED void **state)
{
	struct read_walk walk = {
		.target = &target, .time_ns = ASKED_NS, .may_ask = true, .is_full = true
	};
	assert_null(read_walk_find(&walk, &caller, 1, 0));
	assert_false(walk.has_asked);
	assert_int_equal(target.places.all.n, 0);

	walk.is_full = false;
	for (uint64_t address = 0; address < 3ULL * MAX_QUEUED_QUESTIONS; address++)
		read_walk_prefetch(&walk, &caller, address);
	assert_int_equal(target.places.all.n, MAX_QUEUED_QUESTIONS);
	/* It waits for the round that will empty the queue. */
	assert_null(read_walk_find(&walk, &leaf, 1, 0));
	assert_true(walk.has_asked);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(places_are_added_only_as_far_as_they_can_be_asked_about),
		TEST(an_answer_from_after_functions_were_freed_serves_no_earlier_sample),
		TEST(a_function_that_was_being_moved_is_read_twice_more),
		TEST(a_range_serves_leaves_within_their_block),
		TEST(every_place_is_found_after_the_table_has_grown),
		TEST(an_answer_that_makes_no_sense_changes_nothing),
		TEST(an_answer_holds_for_earlier_samples_and_those_with_their_mark),
		TEST(other_code_at_the_address_ends_the_mark),
		TEST(with_no_reader_to_ask_an_answer_holds_for_three_seconds),
		TEST(a_passing_answer_holds_for_no_later_sample),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
