#include "generate.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_get_the_ids_that_a_plain_search_gives),
		cmocka_unit_test(a_deep_stack_needs_no_index),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
