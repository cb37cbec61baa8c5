/* Which unit answers for a v1 cgroup. */
#include "machine.h"

#define API "v2/api.service"
#define DB "v2/db.service"
#define OF_API "unit=api.service"
#define OF_DB "unit=db.service"

static void mount_v1(void)
{
	put("proc/self", "mountinfo",
	    "30 21 0:26 / v2 rw - cgroup2 cgroup2 rw\n"
	    "31 21 0:27 / cpuset rw - cgroup cgroup rw,cpuset\n"
	    "32 21 0:28 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
	    "33 21 0:29 / memory rw - cgroup cgroup rw,memory\n");
	put("v2", "cgroup.controllers", "\n");
}

/* Lets the cgroup use a little CPU time, with the processes @pids. */
static void run(const char *directory, const char *pids)
{
	static int ms;
	put("v2", "cpu.stat", "usage_usec %d000\n", ++ms);
	put(directory, "cpu.stat", "usage_usec %d000\n", ms);
	put(directory, "cgroup.procs", "%s", pids);
}

static void place(const char *process, const char *path)
{
	put(process, "cgroup", "5:cpuset:/no\n4:memory:%s\n2:cpu,cpuacct:%s\n0::/any\n", path,
	    path);
}

/* The cgroup @path in both hierarchies. */
static void put_v1(const char *path, const char *pids, int throttled_ms, int bytes, int n_kills)
{
	char cpu[64], memory[64];
	snprintf(cpu, sizeof(cpu), "cpu%s", path);
	snprintf(memory, sizeof(memory), "memory%s", path);
	put(cpu, "cgroup.procs", "%s", pids);
	put(cpu, "cpu.stat", "nr_periods 9\nnr_throttled 8\nthrottled_time %d000000\n",
	    throttled_ms);
	put(memory, "cgroup.procs", "%s", pids);
	put(memory, "memory.stat",
	    "cache 500\nrss_huge 1\nrss %d\ninactive_file 400\ntotal_rss 2\ntotal_inactive_file 3\n",
	    bytes - 100);
	put(memory, "memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill %d\n",
	    n_kills);
}

static void a_unit_has_the_v1_cgroup_of_its_processes(UNUSED void **state)
{
	mount_v1();
	run(API, "10\n");
	run(API "/workers", "11\n");
	place("proc/10", "/elsewhere");
	place("proc/11", "/elsewhere");
	put_v1("/elsewhere", "10\n11\n", 9000, 4096, 4);
	start("");
	assert_true(pressure_measures_on(machine.pressure) & 1 << MEASURE_THROTTLED);
	assert_ms("throttled", OF_API, 0);

	run(API, "10\n");
	put_v1("/elsewhere", "10\n11\n", 9250, 8192, 4);
	read_machine();
	assert_ms("throttled", OF_API, 250);
	assert_ms("throttled", MACHINE, 250);
	assert_int_equal(measured("memory", OF_API), 8192);
	assert_int_equal(measured("oom-kills", OF_API), 0);
}

static void a_shared_v1_cgroup_is_no_units(UNUSED void **state)
{
	mount_v1();
	place("proc/10", "/shared");
	place("proc/20", "/shared");
	for (int i = 1; i <= 2; i++) {
		run(API, "10\n");
		run(DB, "20\n");
		put_v1("/shared", "10\n20\n30\n", 100 * i, 4096, i);
		i == 1 ? start("") : read_machine();
	}
	assert_int_equal(of_all_cgroups("throttled"), 0);
	assert_int_equal(of_all_cgroups("memory"), 0);
}

static void the_kill_of_the_last_process_counts(UNUSED void **state)
{
	mount_v1();
	run(API, "10\n");
	place("proc/10", "/a");
	put_v1("/a", "10\n", 0, 4096, 0);
	start(API);
	run(API, "");
	put_v1("/a", "", 0, 100, 1);
	read_machine();
	assert_int_equal(measured("oom-kills", OF_API), 1);
	assert_int_equal(measured("oom-kills", MACHINE), 1);
}

static void a_v1_cgroup_changes_hands_without_its_past(UNUSED void **state)
{
	mount_v1();
	run(API, "10\n");
	place("proc/10", "/a");
	put_v1("/a", "10\n", 7000, 4096, 0);
	start("");

	put(API, "cgroup.procs", "\n");
	run(DB, "20\n");
	place("proc/20", "/a");
	put_v1("/a", "20\n", 7100, 2048, 0);
	read_machine();
	assert_int_equal(of_all_cgroups("throttled"), 0);
	assert_int_equal(measured("memory", OF_DB), 2048);
	assert_int_equal(of_all_cgroups("memory"), 2048);
}

static void a_restart_counts_from_zero(UNUSED void **state)
{
	mount_v1();
	start("");
	run(API, "10\n");
	place("proc/10", "/api.service");
	put_v1("/api.service", "10\n", 30, 4096, 0);
	read_machine();
	assert_ms("throttled", OF_API, 30);

	remove_cgroup(API);
	remove_cgroup("cpu/api.service");
	run(API, "10\n");
	put_v1("/api.service", "10\n", 50, 4096, 0);
	read_machine();
	assert_ms("throttled", OF_API, 50);

	/* Its v1 cgroup lives on. */
	remove_cgroup(API);
	run(API, "10\n");
	put_v1("/api.service", "10\n", 55, 4096, 0);
	read_machine();
	assert_ms("throttled", OF_API, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MACHINE_TEST(a_unit_has_the_v1_cgroup_of_its_processes),
		MACHINE_TEST(a_shared_v1_cgroup_is_no_units),
		MACHINE_TEST(the_kill_of_the_last_process_counts),
		MACHINE_TEST(a_v1_cgroup_changes_hands_without_its_past),
		MACHINE_TEST(a_restart_counts_from_zero),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
