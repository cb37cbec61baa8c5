#include "generate.h"
#include "profile/codec/codec.h"
#include "profile/tables/look_ahead.h"
#include "profile/tables/sums.h"

static void add_stack(struct generator *generator, struct node_table *table, uint32_t stack,
		      struct profile *model)
{
	for (size_t depth = draw(generator, 8); depth--;) {
		struct profile_node node = { stack, draw_skewed(generator, 6) };
		size_t expected = 0;
		while (expected < model->nodes.n &&
		       memcmp(&model->nodes.items[expected], &node, sizeof(node)) != 0)
			expected++;
		if (expected == model->nodes.n)
			assert_ok(ARRAY_PUSH(&model->nodes, node));
		/* As a decoder does. */
		if (expected == table->n && !draw(generator, 10))
			assert_ok(ARRAY_PUSH(table, node));
		stack = checked_id(node_table_add(table, node.parent, node.frame));
		assert_int_equal(stack, expected);
	}
}

static void nodes_get_the_ids_that_a_plain_search_gives(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct generator generator = generator_new(seed);
		CLEANUP(profile_free) struct profile *model = profile_new();
		struct node_table table = { 0 };
		assert_int_equal(node_table_add(&table, 0, 0), 0);
		for (int i = 0; i < 1000; i++) {
			add_stack(&generator, &table, draw_skewed(&generator, table.n), model);
			if (!draw(&generator, 300))
				node_table_drop_index(&table);
		}
		assert_int_equal(table.n, model->nodes.n);
		node_table_release(&table);
	}
}

static void a_deep_stack_needs_no_index(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t id = 0; id < 10000; id++)
			assert_int_equal(profile_add_node(profile, id, 7), id + 1);
	assert_true(node_table_bytes(&profile->nodes) < ARRAY_BYTES(&profile->nodes) + KIB);
}

static void alike_samples_make_one_sum(UNUSED void **state)
{
	enum {
		N_STACKS = 600,
		N_LABELS = 8
	};
	struct generator generator = generator_new(1);
	CLEANUP(profile_free) struct profile *profile = profile_new();
	CLEANUP(sum_index_release) struct sum_index index = { 0 };
	uint32_t counts[N_STACKS][N_LABELS] = { 0 };
	for (int i = 0; i < 20000; i++) {
		struct profile_sample sample = { .count = 1,
						 .stack = draw_skewed(&generator, N_STACKS),
						 .labels = draw(&generator, N_LABELS) };
		counts[sample.stack][sample.labels]++;
		assert_ok(profile_add_to_sum(profile, &index, &sample));
		if (!draw(&generator, 5000))
			sum_index_release_cleanup(&index);
	}
	ARRAY_FOR_EACH(sum, &profile->samples) {
		assert_int_equal(sum->count, counts[sum->stack][sum->labels]);
		counts[sum->stack][sum->labels] = 0;
	}
	assert_memory_equal(counts, (uint32_t[N_STACKS][N_LABELS]){ 0 }, sizeof(counts));
}

static size_t count_known(const id_map *map)
{
	size_t n = 0;
	ARRAY_FOR_EACH(id, map)
		n += *id != 0;
	return n;
}

/* Imports some stacks of several sources. Returns how many nodes were found ahead. */
static size_t import_sources(uint64_t seed, bool looks_ahead, void **ret, size_t *ret_size)
{
	struct generator generator = generator_new(seed);
	CLEANUP(profile_free) struct profile *target = profile_new();
	struct importer importer = { .target = target, .keep_addresses = seed % 2 };
	size_t n_found = 0;
	for (int i = 0; i < 3; i++) {
		CLEANUP(profile_free) struct profile *source = profile_new();
		generate(&generator, source, (struct time_range){ T0, T0 + NS_PER_S }, 1000);
		importer_forget(&importer);
		assert_ok(importer_follow(&importer, source));
		ARRAY_FOR_EACH(sample, &source->samples) {
			if (looks_ahead) {
				n_found -= count_known(&importer.nodes);
				look_ahead(&importer, sample->stack);
				n_found += count_known(&importer.nodes);
			}
			if (draw(&generator, 4))
				assert_ok(import_sample(&importer, *sample));
		}
	}
	importer_release(&importer);
	assert_ok(profile_encode(target, ret, ret_size));
	return n_found;
}

static void looking_ahead_changes_no_byte(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		CLEANUP(free) void *plain = NULL;
		CLEANUP(free) void *ahead = NULL;
		size_t plain_size, ahead_size;
		import_sources(seed, false, &plain, &plain_size);
		assert_true(import_sources(seed, true, &ahead, &ahead_size) > 100);
		assert_int_equal(ahead_size, plain_size);
		assert_memory_equal(ahead, plain, plain_size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_get_the_ids_that_a_plain_search_gives),
		cmocka_unit_test(a_deep_stack_needs_no_index),
		cmocka_unit_test(alike_samples_make_one_sum),
		cmocka_unit_test(looking_ahead_changes_no_byte),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
