#include <setjmp.h>
#include <stdarg.h>

#include "rpc/protocol.h"

#include <cmocka.h>

static void every_field_survives_the_trip(UNUSED void **state)
{
	json_auto_t *sent = json_loads(
		"{\"since_ns\": 5, \"until_ns\": 9223372036854775807, \"step_ns\": 1, \"pids\": [4294967295],"
		"\"cpus\": [0, 3], \"comms\": [\"é\", [97, 255]], \"units\": [\"a*\"], \"cgroups\": [\"/x\"],"
		"\"containers\": [\"ab\"], \"labels\": [\"k=\"], \"event\": \"cpu\", \"no_stacks\": true,"
		"\"addresses\": true, \"threads\": true}",
		0, NULL);
	struct selector selector;
	const char *field;
	assert_int_equal(selector_from_json(sent, &selector, &field), 0);
	assert_string_equal(selector.comms.items[1], "a\xff");
	assert_int_equal(selector.detail, DETAIL_ADDRESSES | DETAIL_THREADS);

	selector.restrict_to_uid = true;
	json_auto_t *received = selector_to_json(&selector);
	assert_true(json_equal(sent, received));
	selector_release(&selector);
}

static void expect_refusal(json_t *taken, const char *bad_field)
{
	json_auto_t *json = taken;
	struct selector selector;
	const char *field;
	assert_int_equal(selector_from_json(json, &selector, &field), -EINVAL);
	assert_string_equal(field, bad_field);
}

static void a_bad_field_is_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "[]", "parameters" },
		{ "{\"comms\": [\"a\"], \"comm\": \"a\"}", "comm" },
		{ "{\"restrict_to_uid\": false}", "restrict_to_uid" },
		{ "{\"since_ns\": -1}", "since_ns" },
		{ "{\"step_ns\": 1.5}", "step_ns" },
		{ "{\"since_ns\": 2, \"until_ns\": 1}", "until_ns" },
		{ "{\"pids\": [4294967296]}", "pids" },
		{ "{\"units\": \"a\"}", "units" },
		{ "{\"comms\": [[97, 0]]}", "comms" },
		{ "{\"event\": \"a\\u0000b\"}", "event" },
		{ "{\"labels\": [\"gold\"]}", "labels" },
		{ "{\"threads\": 1}", "threads" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_refusal(json_loads(cases[i][0], JSON_ALLOW_NUL, NULL), cases[i][1]);
}

static void limits_are_kept(UNUSED void **state)
{
	char text[RPC_MAX_STRING + 2] = "";
	memset(text, 'a', RPC_MAX_STRING + 1);
	expect_refusal(json_pack("{ss}", "event", text), "event");

	json_t *pids = json_array();
	for (int i = 0; i <= RPC_MAX_LIST; i++)
		json_array_append_new(pids, json_integer(i));
	expect_refusal(json_pack("{so}", "pids", pids), "pids");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_survives_the_trip),
		cmocka_unit_test(a_bad_field_is_named),
		cmocka_unit_test(limits_are_kept),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
