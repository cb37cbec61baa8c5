/* Differences and shares on cgroup v2. */
#include "machine.h"
#include "pressure/walk.h"

#define SLICE "v2/system.slice"
#define API SLICE "/api.service"
#define DB SLICE "/db.service"
#define OF_API "unit=api.service"
#define OF_DB "unit=db.service"
#define OF_SLICE "cgroup=/system.slice"

static void put_usage(int slice_ms, int api_ms, int db_ms)
{
	put_cpu("v2", slice_ms, 0);
	put_cpu(SLICE, slice_ms, 0);
	if (api_ms >= 0)
		put_cpu(API, api_ms, 0);
	if (db_ms >= 0)
		put_cpu(DB, db_ms, 0);
}

static void put_stalls(const char *directory, int ms)
{
	put_stall(directory, "cpu.pressure", ms);
	put_stall(directory, "memory.pressure", 2 * ms);
	put_stall(directory, "io.pressure", 3 * ms);
}

static void put_machine_memory(int used_kib, int n_kills)
{
	put("proc", "meminfo",
	    "MemTotal:       9000 kB\nMemFree:     %d kB\nInactive:    700 kB\nInactive(file):  500 kB\n",
	    8500 - used_kib);
	put("proc", "vmstat", "pgfault 12\noom_kill %d\nnuma_hit 3\n", n_kills);
}

static void reads_each_measure(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_stalls("v2", 100);
	put_stalls(API, 50);
	put_memory(API, 4096, 2);
	put_machine_memory(100, 5);
	start("");
	assert_int_equal(pressure_measures_on(machine.pressure), (1 << N_MEASURES) - 1);
	assert_int_equal(measured("memory", OF_API), 4096);
	assert_ms("cpu-used", MACHINE, 0);
	assert_int_equal(measured("oom-kills", MACHINE), 0);

	put_usage(1000, -1, 410);
	put_cpu(API, 570, 30);
	put_stalls("v2", 111);
	put_stalls(API, 57);
	put_memory(API, 8192, 3);
	put_machine_memory(200, 6);
	read_machine();
	assert_ms("cpu-used", OF_API, 70);
	assert_ms("cpu-used", OF_DB, 10);
	assert_ms("cpu-used", OF_SLICE, 20);
	assert_ms("cpu-used", MACHINE, 100);
	assert_int_equal(of_all_cgroups("cpu-used"), 100 * NS_PER_MS);
	assert_ms("throttled", OF_API, 30);
	assert_ms("throttled", MACHINE, 30);
	assert_ms("cpu-stall", OF_API, 7);
	assert_ms("memory-stall", OF_API, 14);
	assert_ms("io-stall", OF_API, 21);
	assert_ms("cpu-stall", MACHINE, 11);
	assert_int_equal(measured("memory", OF_API), 8192);
	assert_int_equal(measured("memory", MACHINE), 200 * KIB);
	assert_int_equal(of_all_cgroups("memory"), 200 * KIB);
	assert_int_equal(measured("oom-kills", OF_API), 1);
	assert_int_equal(measured("oom-kills", MACHINE), 1);
	assert_int_equal(of_all_cgroups("oom-kills"), 1);
}

static void stores_nothing_for_no_difference(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_stalls("v2", 100);
	start("");
	read_machine();
	assert_int_equal(machine.reading->samples.n, 0);
}

static void a_missing_file_is_a_measure_that_is_off(UNUSED void **state)
{
	put("v2", "cgroup.controllers", "cpuset pids\n");
	start("");
	assert_int_equal(pressure_measures_on(machine.pressure), 1 << MEASURE_CPU_USED);
	pressure_free(machine.pressure);

	put("proc/self", "mountinfo", "nonsense - \n - cgroup2\n");
	start("");
	assert_int_equal(pressure_measures_on(machine.pressure), 0);
}

static void finds_a_mount_with_a_space_and_a_root(UNUSED void **state)
{
	put("proc/self", "mountinfo", "30 21 0:26 /a.service b\\040c rw - cgroup2 none rw\n");
	put_cpu("b c", 5, 0);
	start("");
	put_cpu("b c", 8, 0);
	read_machine();
	assert_ms("cpu-used", "cgroup=/a.service", 3);
}

static void the_hosts_mount_in_a_cgroup_namespace_has_the_hosts_paths(UNUSED void **state)
{
	put("proc/self", "mountinfo",
	    "29 21 0:26 / own rw - cgroup2 none rw\n"
	    "30 21 0:26 /../.. v2 ro - cgroup2 none rw\n");
	put("own", "cgroup.type", "domain\n");
	put_cpu("v2/a.service", 0, 0);
	start("");
	put_cpu("v2", 5, 0);
	put_cpu("v2/a.service", 3, 0);
	read_machine();
	assert_false(pressure_is_hidden(machine.pressure));
	assert_ms("cpu-used", "cgroup=/a.service", 3);
}

static void a_containers_own_cgroup_is_the_machine_only_if_it_is_the_scope(UNUSED void **state)
{
	put("v2", "cgroup.type", "domain\n");
	start("");
	assert_true(pressure_is_hidden(machine.pressure));
	assert_int_equal(pressure_measures_on(machine.pressure), 0);
	pressure_free(machine.pressure);

	start("v2");
	put_cpu("v2", 5, 0);
	read_machine();
	assert_false(pressure_is_hidden(machine.pressure));
	assert_ms("cpu-used", MACHINE, 5);
}

static void a_unit_has_its_stall_once(UNUSED void **state)
{
	const char *all[] = { "v2", SLICE, API, API "/workers", "v2/plain" };
	for (int ms = 1; ms <= 2; ms++) {
		for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
			put_cpu(all[i], ms, 0);
			put_stalls(all[i], 10 * ms);
		}
		ms == 1 ? start("") : read_machine();
	}
	assert_ms("cpu-stall", OF_API, 10);
	assert_ms("cpu-used", OF_API, 1);
	assert_ms("cpu-stall", "cgroup=/plain", 10);
	assert_ms("cpu-stall", OF_SLICE, 0);
	assert_ms("cpu-stall", MACHINE, 10);
}

static void the_scope_is_the_machine(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_memory(API, 4096, 0);
	put_machine_memory(100, 0);
	start(API);
	put_usage(2000, 550, 900);
	read_machine();
	assert_ms("cpu-used", MACHINE, 50);
	assert_ms("cpu-used", OF_API, 50);
	assert_int_equal(of_all_cgroups("cpu-used"), 50 * NS_PER_MS);
	assert_int_equal(measured("memory", MACHINE), 4096);

	remove_cgroup(API);
	read_machine();
	assert_int_equal(machine.reading->samples.n, 1);
	assert_int_equal(machine.reading->samples.items->count, 0);
	put_cpu(API, 600, 0);
	read_machine();
	assert_ms("cpu-used", MACHINE, 600);
}

static void a_new_cgroup_counts_from_zero(UNUSED void **state)
{
	put_usage(900, 500, -1);
	start("");
	remove_cgroup(API);
	put_usage(1000, 30, 60);
	read_machine();
	assert_ms("cpu-used", OF_API, 30);
	assert_ms("cpu-used", OF_DB, 60);
	assert_ms("cpu-used", OF_SLICE, 10);

	/* Only its inode tells. */
	remove_cgroup(API);
	put_usage(1040, 40, 60);
	read_machine();
	assert_ms("cpu-used", OF_API, 40);
}

static void a_removed_cgroup_leaves_its_time_to_its_parent(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_memory(API, 4096, 0);
	start("");
	remove_cgroup(API);
	put_usage(925, -1, 400);
	read_machine();
	assert_ms("cpu-used", OF_SLICE, 25);
	assert_int_equal(of_all_cgroups("cpu-used"), 25 * NS_PER_MS);
	assert_int_equal(measured("memory", OF_API), 0);
}

static void a_count_that_was_unreadable_starts_afresh(UNUSED void **state)
{
	put_usage(900, 500, 400);
	start("");
	put(API, "cpu.stat", "usage_usec 99999999999999999999999\n");
	put_usage(910, -1, 400);
	read_machine();
	put_usage(920, 520, 400);
	read_machine();
	assert_ms("cpu-used", OF_API, 0);
	assert_ms("cpu-used", OF_SLICE, 10);
	put_usage(925, 525, 400);
	read_machine();
	assert_ms("cpu-used", OF_API, 5);
}

static void a_child_that_is_read_later_is_not_counted_twice(UNUSED void **state)
{
	put_usage(0, 0, 0);
	start("");
	put_usage(100, 104, 0);
	read_machine();
	put_usage(200, 200, 0);
	read_machine();
	assert_ms("cpu-used", OF_API, 96);
	assert_ms("cpu-used", OF_SLICE, 0);
}

static void a_kill_is_of_the_one_unit_that_ended(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_memory(SLICE, 0, 0);
	start("");
	remove_cgroup(API);
	put_usage(910, -1, 400);
	put_memory(SLICE, 0, 1);
	read_machine();
	assert_int_equal(measured("oom-kills", OF_API), 1);
	assert_int_equal(of_all_cgroups("oom-kills"), 1);

	put_usage(920, 10, 400);
	read_machine();
	assert_int_equal(of_all_cgroups("oom-kills"), 0);
	remove_cgroup(API);
	remove_cgroup(DB);
	put_usage(930, -1, -1);
	put_memory(SLICE, 0, 2);
	read_machine();
	assert_int_equal(measured("oom-kills", OF_SLICE), 1);
}

static void an_idle_cgroup_is_read_seldom(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_memory(API, 4096, 0);
	start("");
	put_memory(API, 1024, 0);
	put_usage(910, 500, 410);
	read_machine();
	assert_int_equal(measured("memory", OF_API), 4096);
	machine.now_ns += REFRESH_NS;
	read_machine();
	assert_int_equal(measured("memory", OF_API), 1024);
}

static void a_stall_with_no_cpu_time_is_followed(UNUSED void **state)
{
	put_usage(900, 500, 400);
	put_stalls("v2", 0);
	put_stalls(API, 0);
	start("");
	put_usage(901, 501, 400);
	for (int i = 1; i <= 3; i++) {
		put_stall(API, "io.pressure", 5000 * i);
		read_machine();
		assert_ms("io-stall", OF_API, 5000);
	}
}

static const char *unit_directory(int number)
{
	static char directory[64];
	snprintf(directory, sizeof(directory), SLICE "/u%d.service", number);
	return directory;
}

static void many_idle_units_wait_until_time_is_unexplained(UNUSED void **state)
{
	put_usage(0, 0, -1);
	for (int i = 0; i < 200; i++)
		put_cpu(unit_directory(i), 0, 0);
	start("");
	put_usage(100, 100, -1);
	read_machine();
	assert_ms("cpu-used", OF_API, 100);

	put_usage(202, 200, -1);
	put_cpu(unit_directory(7), 2, 0);
	read_machine();
	assert_int_equal(of_all_cgroups("cpu-used"), 100 * NS_PER_MS);

	put_usage(350, 300, -1);
	put_cpu(unit_directory(7), 50, 0);
	read_machine();
	assert_ms("cpu-used", "unit=u7.service", 50);
	assert_ms("cpu-used", OF_API, 100);
	assert_ms("cpu-used", OF_SLICE, 0);
}

static void light_cgroups_are_summed(UNUSED void **state)
{
	put_usage(0, -1, -1);
	start_within("", 100, 2);
	put_usage(55, -1, -1);
	for (int i = 1; i <= 10; i++)
		put_cpu(unit_directory(i), i, 0);
	read_machine();
	assert_int_equal(machine.reading->samples.n, 4);
	assert_ms("cpu-used", "unit=u10.service", 10);
	assert_ms("cpu-used", "unit=[other]", 36);
}

static void cgroups_past_the_limit_count_in_their_parent(UNUSED void **state)
{
	put_usage(500, 500, -1);
	start_within("", 3, 100);
	put_usage(900, 500, 400);
	read_machine();
	assert_ms("cpu-used", OF_SLICE, 400);

	/* When there is room, its past is not news. */
	remove_cgroup(API);
	for (int i = 1; i <= 3; i++) {
		put_usage(900 + i, -1, 400 + i);
		read_machine();
		assert_int_equal(of_all_cgroups("cpu-used"), NS_PER_MS);
	}
	assert_ms("cpu-used", OF_DB, 1);
}

static void a_users_cgroups_leave_room_for_later_units(UNUSED void **state)
{
	if (getuid())
		skip();
	put_usage(0, 0, -1);
	assert_ok(chown(API, 1234, -1));
	for (int i = 0; i < 10; i++) {
		char directory[PATH_MAX];
		snprintf(directory, sizeof(directory), API "/%d", i);
		put_cpu(directory, 0, 0);
	}
	start_within("", 8, 100);
	put_usage(400, 0, 400);
	read_machine();
	assert_ms("cpu-used", OF_DB, 400);
}

static void a_user_sees_only_the_cgroups_that_they_own(UNUSED void **state)
{
	put_usage(0, 0, -1);
	uid_t user = getuid() ?: 1234;
	assert_ok(chown(API, user, -1));
	start(API);
	put_usage(70, 70, -1);
	read_machine();
	struct selector view = { .restrict_to_uid = true, .uid = user };
	assert_int_equal(weight_for(view, "cpu-used"), 70 * NS_PER_MS);
	assert_int_equal(weight_for(view, NULL), 70 * NS_PER_MS);
	view.uid = user + 1;
	assert_int_equal(weight_for(view, NULL), 0);
	view.uid = 0;
	assert_int_equal(weight_for(view, NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MACHINE_TEST(reads_each_measure),
		MACHINE_TEST(stores_nothing_for_no_difference),
		MACHINE_TEST(a_missing_file_is_a_measure_that_is_off),
		MACHINE_TEST(finds_a_mount_with_a_space_and_a_root),
		MACHINE_TEST(the_hosts_mount_in_a_cgroup_namespace_has_the_hosts_paths),
		MACHINE_TEST(a_containers_own_cgroup_is_the_machine_only_if_it_is_the_scope),
		MACHINE_TEST(a_unit_has_its_stall_once),
		MACHINE_TEST(the_scope_is_the_machine),
		MACHINE_TEST(a_new_cgroup_counts_from_zero),
		MACHINE_TEST(a_removed_cgroup_leaves_its_time_to_its_parent),
		MACHINE_TEST(a_count_that_was_unreadable_starts_afresh),
		MACHINE_TEST(a_child_that_is_read_later_is_not_counted_twice),
		MACHINE_TEST(a_kill_is_of_the_one_unit_that_ended),
		MACHINE_TEST(an_idle_cgroup_is_read_seldom),
		MACHINE_TEST(a_stall_with_no_cpu_time_is_followed),
		MACHINE_TEST(many_idle_units_wait_until_time_is_unexplained),
		MACHINE_TEST(light_cgroups_are_summed),
		MACHINE_TEST(cgroups_past_the_limit_count_in_their_parent),
		MACHINE_TEST(a_users_cgroups_leave_room_for_later_units),
		MACHINE_TEST(a_user_sees_only_the_cgroups_that_they_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
