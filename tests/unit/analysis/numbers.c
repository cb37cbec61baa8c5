/* A profile in, numbers out: rankings, changes, neighbours, timelines and the stacks' quality. */
#include "analysis/change.h"
#include "analysis/functions/neighbours.h"
#include "analysis/stack_quality.h"
#include "analysis/timeline.h"
#include "profile/merge.h"
#include "scene.h"

static const struct key_list by_comm = { .items = { "comm" }, .n = 1 };

static const char *name_at(const struct call_tree *tree, const ranking *ranks, size_t index)
{
	assert_true(index < ranks->n);
	return call_name(tree, ranks->items[index].function);
}

static const char *comm_of(const struct sample_groups *groups, uint32_t group)
{
	return string_table_get(&groups->strings, groups->values.items[group].strings[0]);
}

static void functions_rank_by_their_own_cost_or_their_total(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = make_scene();
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking ranks = { 0 };
	assert_int_equal(rank_profile(&by_function, profile, NULL, &tree, &ranks), 0);

	ranking_sort(&ranks, false);
	assert_string_equal(name_at(tree, &ranks, 0), "render");
	assert_string_equal(name_at(tree, &ranks, 1), "parse");
	assert_int_equal(ranks.items[1].self.count[SIDE_MAIN], 650);
	ranking_sort(&ranks, true);
	assert_string_equal(name_at(tree, &ranks, 0), "main");
	assert_int_equal(ranks.items[0].total.count[SIDE_MAIN], 1360);
}

static struct profile *cut_out(const struct profile *profile, int64_t from_s, int64_t to_s)
{
	struct selector range = { .since_ns = from_s * NS_PER_S, .until_ns = to_s * NS_PER_S };
	struct profile *part = NULL;
	assert_int_equal(profile_select(profile, &range, &part), 0);
	return part;
}

static void the_largest_change_comes_first(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = make_scene();
	CLEANUP(profile_free) struct profile *before = cut_out(profile, 1000, 1010);
	CLEANUP(profile_free) struct profile *after = cut_out(profile, 1020, 1030);
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking ranks = { 0 };
	assert_int_equal(rank_profile(&by_function, after, before, &tree, &ranks), 0);
	ranking_sort_by_change(&ranks, tree, false);

	assert_int_equal(ranks.n, 2);
	assert_string_equal(name_at(tree, &ranks, 0), "render");
	struct change change = change_of(tree, &ranks.items[0].self);
	assert_float_equal(change.before, 0.06, 1e-6);
	assert_float_equal(change.after, 0.69, 1e-6);
	assert_false(change_is_noise(change));
	assert_true(change_is_noise(change_of(tree, &ranks.items[1].self)));
}

static void a_function_is_found_with_its_callers(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = make_scene();
	add_samples(profile, 1023, 900, "web", "main;parse_all");
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking ranks = { 0 };
	CLEANUP(pattern_release) struct pattern pattern = { 0 };
	struct error error;
	assert_int_equal(rank_profile(&by_function, profile, NULL, &tree, &ranks), 0);
	assert_int_equal(pattern_compile("parse", &pattern, &error), 0);

	/* The name counts before a costlier match of the pattern. */
	assert_int_equal(keep_matches(tree, "parse", &pattern, &ranks), 0);
	assert_int_equal(ranks.n, 1);
	CLEANUP(neighbourhood_release) struct neighbourhood parse = { 0 };
	assert_int_equal(find_neighbours(tree, ranks.items->function, &parse), 0);
	assert_int_equal(parse.own.total.count[SIDE_MAIN], 650);
	assert_int_equal(parse.callees.n, 0);
	assert_string_equal(name_at(tree, &parse.callers, 0), "serve");
	assert_int_equal(parse.callers.items->total.count[SIDE_MAIN], 610);
}

static void a_timeline_shows_when_profd_was_off(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = make_scene();
	CLEANUP(sample_groups_release) struct sample_groups groups = { .keys = &by_comm };
	CLEANUP(timeline_release) struct timeline timeline = { 0 };
	assert_int_equal(group_samples(&groups, profile), 0);
	const struct series_limits one = { 1, 1 };
	assert_int_equal(timeline_build(profile, 0, 10 * NS_PER_S, &groups, one, &timeline), 0);

	assert_int_equal(timeline.steps.n, 3);
	assert_int_equal(timeline.steps.items[0].samples, 400);
	assert_int_equal(timeline.steps.items[1].covered_ns, 0);
	assert_int_equal(timeline.steps.items[2].covered_ns, 10 * NS_PER_S);
	assert_int_equal(timeline.series.n, 1);
	assert_string_equal(comm_of(&groups, timeline.series.items->group), "web");
	assert_int_equal(*step_weights(&timeline, timeline.steps.items), 360 * PERIOD_NS);

	CLEANUP(timeline_release) struct timeline too_fine = { 0 };
	assert_int_equal(timeline_build(profile, 0, NS_PER_MS, &groups, one, &too_fine), -E2BIG);
}

static void truncations_are_counted_by_group_and_reason(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = make_scene();
	CLEANUP(sample_groups_release) struct sample_groups groups = { .keys = &by_comm };
	CLEANUP(stack_qualities_release) stack_qualities qualities = { 0 };
	assert_int_equal(group_samples(&groups, profile), 0);
	assert_int_equal(measure_stacks(profile, &groups, &qualities), 0);

	assert_int_equal(qualities.n, 2);
	const struct stack_quality *web = &qualities.items[0], *db = &qualities.items[1];
	assert_int_equal(web->truncated, 0);
	assert_int_equal(web->frames, 3 * 1360);
	assert_string_equal(comm_of(&groups, db->group), "db");
	assert_int_equal(db->truncated, 40);
	assert_int_equal(json_integer_value(json_object_get(db->by_reason, "no-rule")), 40);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_rank_by_their_own_cost_or_their_total),
		cmocka_unit_test(the_largest_change_comes_first),
		cmocka_unit_test(a_function_is_found_with_its_callers),
		cmocka_unit_test(a_timeline_shows_when_profd_was_off),
		cmocka_unit_test(truncations_are_counted_by_group_and_reason),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
