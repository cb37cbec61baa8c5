/* A made-up machine in the working directory: proc, and the hierarchies v2, cpu and memory. */
#pragma once

#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "../profile/generate.h"
#include "pressure/pressure.h"
#include "profile/merge.h"

#define MACHINE NULL

static struct {
	char directory[PATH_MAX];
	struct pressure *pressure;
	struct profile *reading;
	int64_t now_ns;
} machine;

/* Writes @directory/@name, and makes the directories that lead to it. */
PRINTF(3) static inline void put(const char *directory, const char *name, const char *format, ...)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	CLEANUP(fclose) FILE *file = fopen(path, "we");
	assert_non_null(file);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
}

static inline void put_cpu(const char *directory, int used_ms, int throttled_ms)
{
	put(directory, "cpu.stat",
	    "usage_usec %d000\nuser_usec 1\nsystem_usec 2\nnr_periods 3\nnr_throttled 4\n"
	    "throttled_usec %d000\n",
	    used_ms, throttled_ms);
}

static inline void put_stall(const char *directory, const char *name, int some_ms)
{
	put(directory, name,
	    "some avg10=1.00 avg60=2.00 avg300=3.00 total=%d000\n"
	    "full avg10=0.00 avg60=0.00 avg300=0.00 total=7\n",
	    some_ms);
}

/* With 1,000 bytes of inactive cache besides. */
static inline void put_memory(const char *directory, int bytes, int n_kills)
{
	put(directory, "memory.current", "%d\n", bytes + 1000);
	put(directory, "memory.stat",
	    "anon 1\ninactive_anon 2\ninactive_file 1000\nactive_file 3\n");
	put(directory, "memory.events", "max 9\noom 8\noom_kill %d\noom_group_kill 7\n", n_kills);
}

/* It is moved away, so that a new one of its name cannot get its inode. */
static inline void remove_cgroup(const char *directory)
{
	char grave[] = "removed-XXXXXX";
	assert_non_null(mkdtemp(grave));
	assert_ok(rename(directory, grave));
}

static inline void read_machine(void)
{
	profile_free(machine.reading);
	machine.reading = profile_new();
	machine.now_ns += MEASURE_INTERVAL_NS;
	assert_ok(pressure_read(machine.pressure, machine.now_ns, machine.reading));
}

/* Takes the first reading. */
static inline void start_within(const char *scope, size_t max_cgroups, size_t max_named)
{
	machine.pressure =
		pressure_new(&(struct pressure_setup){ "proc", scope, max_cgroups, max_named });
	assert_non_null(machine.pressure);
	read_machine();
}

static inline void start(const char *scope)
{
	start_within(scope, MAX_MEASURED_CGROUPS, MAX_NAMED_CGROUPS);
}

static inline uint64_t weight_for(struct selector selector, const char *event)
{
	selector.until_ns = INT64_MAX;
	selector.event = (char *)event;
	CLEANUP(profile_free) struct profile *answer = NULL;
	assert_ok(profile_select(machine.reading, &selector, &answer));
	uint64_t weight = 0;
	ARRAY_FOR_EACH(sample, &answer->samples)
		weight += sample->weight;
	return weight;
}

/* In the last reading. @label is "key=value", or MACHINE. */
static inline uint64_t measured(const char *event, const char *label)
{
	return weight_for(
		(struct selector){ .labels = { .items = (char **)&label, .n = label != NULL } },
		event);
}

static inline uint64_t of_all_cgroups(const char *event)
{
	return weight_for((struct selector){ .detail = DETAIL_CGROUPS }, event);
}

#define assert_ms(event, label, ms) assert_int_equal(measured(event, label), (ms)*NS_PER_MS)

static inline int make_machine(UNUSED void **state)
{
	snprintf(machine.directory, sizeof(machine.directory), "%s/profd-pressure-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(machine.directory));
	assert_ok(chdir(machine.directory));
	machine.now_ns = T0;
	put("proc/self", "mountinfo",
	    "21 1 0:20 / /sys rw shared:7 - sysfs sysfs rw\n"
	    "30 21 0:26 / v2 rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
	put("v2", "cgroup.controllers", "cpuset cpu io memory pids\n");
	put_cpu("v2", 0, 0);
	return 0;
}

static inline int remove_file(const char *path, UNUSED const struct stat *status, UNUSED int type,
			      UNUSED struct FTW *walk)
{
	return remove(path);
}

static inline int remove_machine(UNUSED void **state)
{
	if (machine.pressure)
		pressure_free(TAKE(machine.pressure));
	profile_free(TAKE(machine.reading));
	return chdir("/") ?: nftw(machine.directory, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, make_machine, remove_machine)
