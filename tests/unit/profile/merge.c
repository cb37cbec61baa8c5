#include "profile/merge.h"

#include "generate.h"
#include "profile/fold/fold.h"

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

static bool is_marker(const struct profile *profile, uint32_t node)
{
	uint32_t name = profile->frames.items[profile->nodes.items[node].frame].name;
	return strcmp(profile_string(profile, name), FOLDED_NAME) == 0;
}

static const char *leaf_name(const struct profile *profile, uint32_t stack)
{
	return profile_string(profile,
			      profile->frames.items[profile->nodes.items[stack].frame].name);
}

/* The samples below the stack whose hash is @callers, or below any if 0, that end in @leaf or any.
 */
static uint64_t count_below(const struct profile *profile, uint64_t callers, const char *leaf)
{
	uint64_t count = 0;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		if (leaf && strcmp(leaf, leaf_name(profile, sample->stack)) != 0)
			continue;
		uint32_t id = sample->stack;
		while (id && hash_stack(profile, id, BY_FUNCTIONS) != callers)
			id = profile->nodes.items[id].parent;
		count += id || !callers ? sample->count : 0;
	}
	return count;
}

/* No path, and no leaf below a path, has more samples than it really had. */
static void assert_claims_are_true(const struct profile *folded, const struct profile *source,
				   struct generator *generator)
{
	for (int i = 0; i < 8; i++) {
		uint32_t node = 1 + draw(generator, folded->nodes.n - 1);
		const char *leaf = NULL;
		if (is_marker(folded, folded->nodes.items[node].parent)) {
			leaf = leaf_name(folded, node);
			node = folded->nodes.items[node].parent;
		}
		if (is_marker(folded, node))
			node = folded->nodes.items[node].parent;
		uint64_t callers = hash_stack(folded, node, BY_FUNCTIONS);
		assert_in_range(count_below(folded, callers, leaf), 1,
				count_below(source, callers, leaf));
	}
}

static uint32_t call(struct profile *profile, uint32_t stack, const char *name, unsigned number)
{
	struct profile_frame frame = { .name = numbered(profile, name, number) };
	return checked_id(profile_add_node(profile, stack, profile_add_frame(profile, &frame)));
}

static void a_function_keeps_its_time_when_every_path_to_it_is_rare(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	uint32_t work = call(profile, call(profile, 0, "main", 0), "work", 0);
	uint64_t in_work = hash_stack(profile, work, BY_FUNCTIONS);
	struct profile_sample hot = { T0, 1, .count = 500, .stack = call(profile, work, "hot", 0) };
	assert_ok(ARRAY_PUSH(&profile->samples, hot));
	for (unsigned i = 0; i < 3000; i++) {
		uint32_t stack = call(profile, work, "rare", i);
		stack = i % 3 ? call(profile, stack, "unique", i)
			      : call(profile, stack, "malloc", 0);
		assert_ok(ARRAY_PUSH(&profile->samples,
				     (struct profile_sample){ T0, 1, .count = 1, .stack = stack }));
	}
	for (size_t budget = 1000; budget >= 10; budget /= 10) {
		assert_ok(profile_fold(&profile, budget));
		assert_true(profile->nodes.n <= 2 * budget);
		assert_int_equal(count_below(profile, in_work, NULL), 3500);
		assert_int_equal(count_below(profile, in_work, "hot0"), 500);
		assert_int_equal(count_below(profile, in_work, "work0"), 0);
		assert_int_equal(count_below(profile, in_work, "malloc0"), 1000);
	}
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
			assert_true(summary->nodes.n + summary->samples.n <=
				    2 * budget + 4 * summary->labels.n);
			assert_true(summary->losses & PROFILE_FOLDED_STACKS);
			CLEANUP(profile_free)
			struct profile *stacks = seen_as(summary, VIEW_STACKS);
			CLEANUP(profile_free)
			struct profile *pids = seen_as(summary, VIEW_PROCESSES);
			assert_same(stacks, source, BY_COMM | BY_TRUNCATION);
			assert_same(pids, source, BY_COMM | BY_PID);
			assert_same_spans(stacks, source);
			assert_claims_are_true(stacks, source, &generator);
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
		cmocka_unit_test(a_function_keeps_its_time_when_every_path_to_it_is_rare),
		cmocka_unit_test(a_storm_of_processes_is_cut_to_the_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
