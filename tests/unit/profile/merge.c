#include "profile/merge.h"

#include "generate.h"
#include "profile/fold.h"

#define MINUTE ((struct time_range){ T0, T0 + NS_PER_MINUTE })

static struct profile *merged(const struct profile *source, struct selector selector,
			      struct merge_part part)
{
	CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
	assert_ok(merger_add(merger, source, &part));
	return merger_finish(merger, part.range);
}

static struct profile *seen_as(const struct profile *summary, enum merge_view view)
{
	return merged(summary, SELECTOR_ALL, (struct merge_part){ .range = MINUTE, .view = view });
}

static void merging_pieces_keeps_every_total(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct generator generator = generator_new(seed);
		struct selector selector = SELECTOR_EXACT;
		selector.step_ns = seed % 2 ? 0 : 1 + draw(&generator, NS_PER_MINUTE);
		CLEANUP(profile_free) struct profile *all = profile_new();
		CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
		for (int i = 0; i < 5; i++) {
			CLEANUP(profile_free) struct profile *source = profile_new();
			generator.period_ns = 1000000 << i % 2;
			struct generator twin = generator;
			generate(&twin, all, MINUTE, 400);
			generate(&generator, source, MINUTE, 400);
			int64_t cut_ns = T0 + draw(&generator, NS_PER_MINUTE);
			merger_forget_source(merger);
			assert_ok(merger_add(merger, source,
					     &(struct merge_part){ .range = { 0, cut_ns } }));
			assert_ok(
				merger_add(merger, source,
					   &(struct merge_part){ .range = { cut_ns, INT64_MAX } }));
		}
		CLEANUP(profile_free) struct profile *result = merger_finish(merger, RANGE_ALL);
		assert_same(result, all, BY_EVERYTHING & ~BY_TIME);
		assert_same_spans(result, all);
		assert_int_equal(result->start_ns, MINUTE.start_ns);
		assert_int_equal(result->end_ns, MINUTE.end_ns);
	}
}

static void a_full_sum_does_not_wrap(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *source = profile_new();
	for (int i = 0; i < 3; i++)
		assert_ok(ARRAY_PUSH(&source->samples,
				     (struct profile_sample){ T0, 5, .count = UINT32_MAX - 1 }));
	CLEANUP(profile_free) struct profile *result = seen_as(source, VIEW_STACKS);
	assert_same(result, source, BY_PID);
}

static void a_window_is_spread_evenly_over_steps(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *source = profile_new();
	assert_ok(ARRAY_PUSH(&source->samples, (struct profile_sample){ T0, 6001, .count = 600 }));
	struct selector selector = { .since_ns = T0, .step_ns = 10 * NS_PER_S };
	CLEANUP(profile_free)
	struct profile *result =
		merged(source, selector, (struct merge_part){ .range = MINUTE, .is_window = true });
	assert_same(result, source, BY_PID);
	assert_int_equal(result->losses, PROFILE_SPREAD_TIMES);
	assert_int_equal(result->samples.n, 6);
	for (size_t i = 0; i < 6; i++) {
		assert_int_equal(result->samples.items[i].time_ns, T0 + i * selector.step_ns);
		assert_int_equal(result->samples.items[i].count, 100);
	}
}

static void an_answer_holds_no_string_of_what_it_leaves_out(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *source = profile_new();
	struct generator generator = generator_new(1);
	generate(&generator, source, MINUTE, 500);
	struct selector selector = SELECTOR_EXACT;
	selector.restrict_to_uid = true;
	selector.uid = 7;
	CLEANUP(profile_free) struct profile *result = NULL;
	assert_ok(profile_select(source, &selector, &result));
	assert_int_equal(result->samples.n, 0);
	assert_int_equal(result->strings.offsets.n, 1);
}

/* The samples whose stacks start with the same functions as @stack of @other does. */
static uint64_t count_below(const struct profile *profile, const struct profile *other,
			    uint32_t stack)
{
	uint64_t wanted = hash_stack(other, stack, BY_FUNCTIONS), count = 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		for (uint32_t id = sample->stack; id; id = profile->nodes.items[id].parent)
			count +=
				hash_stack(profile, id, BY_FUNCTIONS) == wanted ? sample->count : 0;
	return count;
}

static void folding_keeps_every_total_within_its_budget(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		struct generator generator = generator_new(seed);
		generator.n_processes = 1 + draw(&generator, 500);
		generator.n_callees = 4 + draw(&generator, 20);
		CLEANUP(profile_free) struct profile *source = profile_new();
		generate(&generator, source, MINUTE, 1500);
		CLEANUP(profile_free) struct profile *summary = seen_as(source, VIEW_BOTH);
		for (size_t budget = 200 + draw(&generator, 400); budget > 20; budget /= 3) {
			assert_ok(profile_fold(&summary, budget));
			assert_true(summary->nodes.n <= budget + 2);
			assert_true(summary->losses & PROFILE_FOLDED_STACKS);
			CLEANUP(profile_free)
			struct profile *stacks = seen_as(summary, VIEW_STACKS);
			CLEANUP(profile_free)
			struct profile *pids = seen_as(summary, VIEW_PROCESSES);
			assert_same(stacks, source, BY_COMM | BY_TRUNCATION);
			assert_same(pids, source, BY_COMM | BY_PID);
			assert_same_spans(stacks, source);
			uint32_t node = 1 + draw(&generator, stacks->nodes.n - 1);
			assert_int_equal(count_below(stacks, stacks, node),
					 count_below(source, stacks, node));
		}
	}
}

static void a_storm_of_processes_is_cut_to_the_limit(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *source = profile_new();
	for (uint32_t i = 1; i < 6 * MAX_SUMMARY_LABELS; i++) {
		struct profile_labels labels = { .pid = i, .uid = i % 3 };
		labels.flags = i % 2 ? LABELS_PRIVILEGED : 0;
		labels.comm = numbered(source, "comm", i);
		struct profile_sample sample = { T0, i, .count = 1 + i % 7 };
		sample.labels = checked_id(profile_add_labels(source, &labels));
		assert_ok(ARRAY_PUSH(&source->samples, sample));
	}
	CLEANUP(profile_free) struct profile *summary = seen_as(source, VIEW_BOTH);
	assert_ok(profile_fold(&summary, 1000));
	assert_true(summary->labels.n <= 4 * MAX_SUMMARY_LABELS + 16);
	for (enum merge_view view = VIEW_STACKS; view <= VIEW_PROCESSES; view++) {
		CLEANUP(profile_free) struct profile *seen = seen_as(summary, view);
		assert_same(seen, source, 0);
		assert_true(seen->losses & PROFILE_POOLED_PROCESSES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_pieces_keeps_every_total),
		cmocka_unit_test(a_full_sum_does_not_wrap),
		cmocka_unit_test(a_window_is_spread_evenly_over_steps),
		cmocka_unit_test(an_answer_holds_no_string_of_what_it_leaves_out),
		cmocka_unit_test(folding_keeps_every_total_within_its_budget),
		cmocka_unit_test(a_storm_of_processes_is_cut_to_the_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
