#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "pipeline/labels/own_labels.h"
#include "profile/free_labels.h"

#include <cmocka.h>

static struct live_table live;
static struct own_labels own;

static int start(UNUSED void **state)
{
	few_values_release(&own.few);
	live_replace(&live, profile_new());
	return 0;
}

/* The lines that a sample of the user @uid gets, with route=/pay and a numbered @key. */
static const char *add(uint32_t uid, const char *key, unsigned number, int64_t second)
{
	char value[16];
	snprintf(value, sizeof(value), "%u", number);
	struct label_set set = { 0 };
	label_set_put(&set, sized("route"), sized("/pay"));
	label_set_put(&set, sized(key), sized(value));
	int id = profile_add_labels(live.profile, &(struct profile_labels){ .uid = uid });
	id = own_labels_add(&own, &live, id, &set, second * NS_PER_S);
	assert_true(id >= 0);
	return profile_string(live.profile, live.profile->labels.items[id].extra);
}

static void a_trace_is_an_id_from_the_first(UNUSED void **state)
{
	assert_string_equal(add(0, "trace_id", 7, 0), "route=/pay\ntrace_id=7\n~ids=trace_id");
	assert_string_equal(add(0, "span id", 7, 0), "route=/pay\nspan_id=7\n~ids=span_id");
	assert_string_equal(add(0, "Wait", 7, 0), "route=/pay");
}

static void values_that_never_recur_are_ids_for_their_program_alone(UNUSED void **state)
{
	size_t n_few = 0;
	for (unsigned i = 0; i < 20000; i++)
		n_few += !find_id_keys(add(0, "order", i / 2, i));
	assert_int_equal(n_few, 2 * FIRST_FEW_VALUES);
	assert_string_equal(add(0, "order", 9999, 20000), "order=9999\nroute=/pay\n~ids=order");
	assert_string_equal(add(1, "order", 9999, 20000), "order=9999\nroute=/pay");
}

static void values_that_recur_earn_room_up_to_a_limit(UNUSED void **state)
{
	size_t n_few = 0;
	for (unsigned round = 0; round < 5; round++) {
		n_few = 0;
		for (unsigned i = 0; i < MAX_FEW_VALUES + 100; i++)
			n_few += !find_id_keys(add(0, "tenant", i, 10 * (int64_t)round));
	}
	assert_int_equal(n_few, MAX_FEW_VALUES);
}

static void the_live_table_gives_up_ids_before_a_route(UNUSED void **state)
{
	unsigned n = 0;
	while (!strstr(add(0, "trace_id", n, 0), OTHER_NAME))
		assert_in_range(++n, 1, MAX_OWN_LABEL_BYTES / sizeof(struct profile_labels));
	size_t n_labels = live.profile->labels.n;
	assert_string_equal(add(0, "trace_id", n + 1, 0),
			    "route=/pay\ntrace_id=[other]\n~ids=trace_id");
	assert_int_equal(live.profile->labels.n, n_labels);

	/* Keys may be many too. */
	for (char key[16]; !own.n_unlabelled; add(0, key, 0, 0))
		assert_true(snprintf(key, sizeof(key), "k%u", n++) < 8);
	assert_string_equal(add(0, "trace_id", 0, 0), "");
	live_replace(&live, profile_new());
	assert_string_equal(add(0, "trace_id", 7, 0), "route=/pay\ntrace_id=7\n~ids=trace_id");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_trace_is_an_id_from_the_first, start),
		cmocka_unit_test_setup(values_that_never_recur_are_ids_for_their_program_alone,
				       start),
		cmocka_unit_test_setup(values_that_recur_earn_room_up_to_a_limit, start),
		cmocka_unit_test_setup(the_live_table_gives_up_ids_before_a_route, start),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
