/* The call tree, and what is worked out from it: rankings, changes and flames. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "analysis/ranking.h"
#include "format/web/flame.h"
#include "format/writers.h"

#include <cmocka.h>

#define PERIOD_NS (10 * NS_PER_MS)

static const struct call_tree_options by_pid = {
	.keys = &(const struct key_list){ .items = { "pid" }, .n = 1 },
};

static struct profile *new_profile(int64_t seconds)
{
	struct profile *profile = profile_new();
	profile->end_ns = seconds * NS_PER_S;
	assert_int_equal(
		ARRAY_PUSH(&profile->spans, (struct profile_span){ .end_ns = profile->end_ns }), 0);
	return profile;
}

static uint32_t call(struct profile *profile, uint32_t caller, unsigned function, uint64_t address)
{
	char name[16];
	snprintf(name, sizeof(name), "%u", function);
	struct profile_frame frame = { .name = profile_add_string(profile, name),
				       .address = address };
	return profile_add_node(profile, caller, profile_add_frame(profile, &frame));
}

static void add_sample(struct profile *profile, uint32_t pid, uint32_t stack, uint32_t count,
		       uint64_t period_ns)
{
	struct profile_sample sample = {
		.weight = count * period_ns,
		.count = count,
		.stack = stack,
		.labels = profile_add_labels(profile, &(struct profile_labels){ .pid = pid }),
		.event = profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, period_ns),
	};
	assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
}

static unsigned number_of(const struct call_tree *tree, uint32_t function)
{
	return strtoul(call_name(tree, function), NULL, 10);
}

enum {
	N_PIDS = 3,
	N_FUNCTIONS = 6,
};

static void rankings_agree_with_a_plain_count(UNUSED void **state)
{
	for (unsigned round = 0, seed = 1; round < 200; round++) {
		CLEANUP(profile_free) struct profile *profile = new_profile(10);
		uint64_t self[N_PIDS][N_FUNCTIONS] = { 0 }, total[N_PIDS][N_FUNCTIONS] = { 0 };
		for (unsigned i = 0; i < round; i++) {
			unsigned pid = rand_r(&seed) % N_PIDS, count = 1 + rand_r(&seed) % 9;
			unsigned stack = 0, function = 0, seen = 0;
			for (int depth = rand_r(&seed) % 8; depth >= 0; depth--) {
				function = rand_r(&seed) % N_FUNCTIONS;
				stack = call(profile, stack, function, rand_r(&seed) % 2);
				total[pid][function] += seen >> function & 1 ? 0 : count;
				seen |= 1 << function;
			}
			self[pid][function] += count;
			add_sample(profile, pid, stack, count, PERIOD_NS);
		}

		CLEANUP(call_tree_free) struct call_tree *tree = NULL;
		CLEANUP(array) ranking ranks = { 0 };
		assert_int_equal(call_tree_new(profile, NULL, &by_pid, &tree), 0);
		assert_int_equal(rank_functions(tree, &ranks), 0);
		ARRAY_FOR_EACH(rank, &ranks) {
			unsigned pid = number_of(tree, tree->nodes.items[rank->group].function);
			unsigned function = number_of(tree, rank->function);
			assert_int_equal(rank->self.count[SIDE_MAIN], self[pid][function]);
			assert_int_equal(rank->total.count[SIDE_MAIN], total[pid][function]);
			total[pid][function] = 0;
		}
		assert_memory_equal(total, (uint64_t[N_PIDS * N_FUNCTIONS]){ 0 }, sizeof(total));
	}
}

/* Samples 500 functions that each keep @cores busy, by tossing a coin at every tick. */
static struct profile *sample_evenly(int64_t seconds, uint64_t period_ns, double cores,
				     unsigned seed)
{
	struct profile *profile = new_profile(seconds);
	for (unsigned function = 0; function < 500; function++) {
		uint32_t count = 0;
		for (int64_t ns = 0; ns < profile->end_ns; ns += period_ns)
			count += rand_r(&seed) < cores * RAND_MAX;
		if (count)
			add_sample(profile, 1, call(profile, 0, function, 0), count, period_ns);
	}
	return profile;
}

static size_t count_changes(double cores_before, double cores_after)
{
	CLEANUP(profile_free)
	struct profile *before = sample_evenly(60, PERIOD_NS, cores_before, 1);
	CLEANUP(profile_free) struct profile *after = sample_evenly(10, NS_PER_MS, cores_after, 2);
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	assert_int_equal(call_tree_new(after, before, &by_pid, &tree), 0);
	size_t n = 0;
	ARRAY_FOR_EACH(node, &tree->nodes)
		n += node->depth == 2 && !change_is_noise(change_of(tree, &node->self));
	return n;
}

static void noise_covers_chance_and_no_more(UNUSED void **state)
{
	assert_in_range(count_changes(0.0002, 0.0002), 0, 4);
	assert_in_range(count_changes(0.02, 0.02), 0, 4);
	assert_in_range(count_changes(0.02, 0.04), 495, 500);
	assert_in_range(count_changes(0.02, 0), 495, 500);
}

static void a_flame_gives_up_its_narrowest_frames_only(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = new_profile(10);
	uint32_t root = call(profile, 0, 0, 0);
	for (unsigned i = 1; i <= MAX_FLAME_FRAMES + 7; i++)
		add_sample(profile, 1, call(profile, root, i, 0), i, PERIOD_NS);
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	assert_int_equal(call_tree_new(profile, NULL, &by_pid, &tree), 0);
	CLEANUP(flame_release) struct flame flame = { .tree = tree };
	assert_int_equal(flame_lay_out(&flame), 0);

	assert_int_equal(flame.frames.n, MAX_FLAME_FRAMES);
	assert_int_equal(flame.n_omitted, 10);
	double right = 0;
	ARRAY_FOR_EACH(frame, &flame.frames) {
		assert_true(frame->node->total.count[SIDE_MAIN] > 10);
		if (frame->node->depth == 3) {
			assert_true(fabs(frame->left - right) < 1e-12);
			right += frame->width;
		}
	}
	assert_true(right > 0.999 && right < 1);
}

static void a_very_deep_stack_is_written_whole(UNUSED void **state)
{
	const size_t depth = 200000;
	CLEANUP(profile_free) struct profile *profile = new_profile(10);
	uint32_t stack = 0;
	for (size_t i = 0; i < depth; i++)
		stack = call(profile, stack, 7, 0);
	add_sample(profile, 1, stack, 3, PERIOD_NS);

	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	assert_int_equal(write_folded(profile, NULL, out), 0);
	fclose(out);
	assert_int_equal(size, strlen("[unknown]") + depth * strlen(";7") + strlen(" 3\n"));
	assert_string_equal(text + size - 7, ";7;7 3\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rankings_agree_with_a_plain_count),
		cmocka_unit_test(noise_covers_chance_and_no_more),
		cmocka_unit_test(a_flame_gives_up_its_narrowest_frames_only),
		cmocka_unit_test(a_very_deep_stack_is_written_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
