#include "profile/selector.h"

#include "generate.h"

#define STRINGS(...)                                                                             \
	{                                                                                        \
		.items = (char *[]){ __VA_ARGS__ }, .n = ARRAY_SIZE(((char *[]){ __VA_ARGS__ })) \
	}
#define NUMBERS(...)                                           \
	{                                                      \
		.items = (uint32_t[]){ __VA_ARGS__ },          \
		.n = ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })) \
	}

#define PASSES(...) passes(&(struct selector){ __VA_ARGS__ }, 0)

static bool passes(const struct selector *selector, uint32_t flags)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	struct profile_labels labels = { .pid = 42, .tid = 43, .uid = 1000, .flags = flags };
	labels.comm = profile_add_string(profile, "systemd-journal");
	labels.thread = profile_add_string(profile, "worker");
	labels.unit = profile_add_string(profile, "web\\x2dapp@1.service");
	labels.cgroup = profile_add_string(profile, "/system.slice/web");
	labels.container = profile_add_string(profile, "abcdef012345");
	labels.parent = profile_add_string(profile, "cron");
	labels.extra = profile_add_string(profile, "env=a=b\nprogram=old\nzone=north");
	return selector_passes_labels(selector, profile, profile_add_labels(profile, &labels)) &&
	       selector_passes_event(selector, profile,
				     profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, 1)) &&
	       selector_passes_cpu(selector, 3);
}

static void every_field_must_pass_and_any_entry_may(UNUSED void **state)
{
	assert_true(PASSES(.pids = NUMBERS(7, 42), .cpus = NUMBERS(3), .event = "cpu"));
	assert_false(PASSES(.pids = NUMBERS(43)));
	assert_false(PASSES(.pids = NUMBERS(42), .cpus = NUMBERS(2)));
	assert_false(PASSES(.event = "off-cpu"));
}

static void names_match_as_people_type_them(UNUSED void **state)
{
	assert_true(PASSES(.comms = STRINGS("systemd-journald")));
	assert_false(PASSES(.comms = STRINGS("systemd")));
	assert_true(PASSES(.units = STRINGS("web\\x2dapp@1")));
	assert_true(PASSES(.units = STRINGS("web\\x2dapp@1.service")));
	assert_true(PASSES(.units = STRINGS("web*")));
	assert_false(PASSES(.units = STRINGS("web")));
	assert_true(PASSES(.cgroups = STRINGS("system.slice/")));
	assert_true(PASSES(.cgroups = STRINGS("/")));
	assert_false(PASSES(.cgroups = STRINGS("/system.slice/we")));
	assert_true(PASSES(.containers = STRINGS("ABCD")));
	assert_false(PASSES(.containers = STRINGS("bcd")));
}

static void labels_need_every_key_and_one_of_its_values(UNUSED void **state)
{
	assert_true(PASSES(.labels = STRINGS("env=a=b", "zone=south", "zone=north")));
	assert_true(PASSES(.labels = STRINGS("tid=43", "cpu=3", "thread=worker", "missing=")));
	assert_false(PASSES(.labels = STRINGS("zone=north", "env=a")));
	assert_false(PASSES(.labels = STRINGS("zon=north")));
	assert_false(PASSES(.labels = STRINGS("cpu=2")));
	assert_true(PASSES(.labels = STRINGS("parent=cron", "program=old")));
}

static void a_user_sees_only_their_unprivileged_processes(UNUSED void **state)
{
	struct selector own = { .restrict_to_uid = true, .uid = 1000 };
	assert_true(passes(&own, 0));
	assert_false(passes(&own, LABELS_PRIVILEGED));
	own.labels = (selector_strings)STRINGS("parent=cron");
	assert_true(passes(&own, 0));
	assert_false(passes(&own, LABELS_FOREIGN_PARENT));
	assert_false(PASSES(.restrict_to_uid = true, .uid = 1001, .labels = STRINGS("uid=1000")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_must_pass_and_any_entry_may),
		cmocka_unit_test(names_match_as_people_type_them),
		cmocka_unit_test(labels_need_every_key_and_one_of_its_values),
		cmocka_unit_test(a_user_sees_only_their_unprivileged_processes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
