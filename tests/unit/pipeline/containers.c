/* When a container is looked up, and which samples get its names. */
#include "pipeline/labels/containers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "../../support/engine_files.h"
#include "proc/container_names.h"

#include <cmocka.h>

#define WEB "/machine.slice/libpod-" WEB_ID ".scope"

static struct containers containers;
static struct profile *profile;
static ARRAY(struct job *) jobs;
static struct container_names on_disk;

static void submit(UNUSED struct host *host, UNUSED enum job_kind kind, struct job *job)
{
	assert_int_equal(ARRAY_PUSH(&jobs, job), 0);
}

static int open_names(UNUSED struct host *host, UNUSED const struct request *request)
{
	if (!*on_disk.name)
		return -ENOENT;
	int fd = memfd_create("names", 0);
	assert_int_equal(write(fd, &on_disk, sizeof(on_disk)), sizeof(on_disk));
	return fd;
}

/* Returns how many there were. */
static size_t run_jobs(void)
{
	size_t n = jobs.n;
	ARRAY_FOR_EACH(job, &jobs) {
		(*job)->run(*job);
		(*job)->finish(*job);
	}
	jobs.n = 0;
	return n;
}

static void add_sample(const char *cgroup)
{
	struct profile_labels labels = { .cgroup = profile_add_string(profile, cgroup),
					 .container = profile_add_string(profile, WEB_ID) };
	assert_int_equal(containers_name(&containers, profile, &labels), 0);
	struct profile_sample sample = { .labels = profile_add_labels(profile, &labels) };
	assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
}

static const char *name_of_sample(size_t index)
{
	containers_name_samples(&containers, profile);
	return profile_string(
		profile,
		profile->labels.items[profile->samples.items[index].labels].container_name);
}

/* A table is never freed, so each stays reachable. */
static int set_up(UNUSED void **state)
{
	static struct host host = { .submit = submit, .open = open_names };
	static __attribute__((used)) struct container *volatile earlier[16];
	static size_t n_earlier;
	earlier[n_earlier++] = containers.by_cgroup;
	containers = (struct containers){ .host = &host, .now_ns = NS_PER_HOUR };
	on_disk = (struct container_names){ .name = "web" };
	profile = profile_new();
	return 0;
}

static int tear_down(UNUSED void **state)
{
	run_jobs();
	profile_free(profile);
	return 0;
}

static void the_first_samples_get_the_name_that_came_after_them(UNUSED void **state)
{
	containers_see(&containers, WEB "/container");
	add_sample(WEB "/container");
	add_sample("/user@7.service/libpod-" WEB_ID ".scope/" OTHER_ID);
	assert_string_equal(name_of_sample(0), "");
	assert_false(containers_have_settled(&containers, containers.now_ns));
	assert_int_equal(run_jobs(), 1);
	assert_true(containers_have_settled(&containers, containers.now_ns));
	assert_string_equal(name_of_sample(0), "web");
	assert_string_equal(name_of_sample(1), "");
}

static void a_question_does_not_wait_long_for_a_stalled_lookup(UNUSED void **state)
{
	containers_see(&containers, WEB);
	containers.now_ns += 2 * NS_PER_S;
	assert_true(containers_have_settled(&containers, containers.now_ns));
}

static void a_restart_brings_the_new_name_and_a_removal_keeps_the_last(UNUSED void **state)
{
	containers_see(&containers, WEB);
	run_jobs();
	add_sample(WEB);
	on_disk = (struct container_names){ .name = "shop" };
	containers_see(&containers, WEB);
	add_sample(WEB);
	run_jobs();
	on_disk = (struct container_names){ 0 };
	containers_see(&containers, WEB);
	assert_int_equal(run_jobs(), 1);
	assert_string_equal(name_of_sample(0), "web");
	assert_string_equal(name_of_sample(1), "shop");
}

static void one_with_no_name_is_counted_and_tried_again_while_it_is_used(UNUSED void **state)
{
	on_disk = (struct container_names){ .name = "not a name" };
	containers_see(&containers, WEB);
	size_t n_lookups = 0;
	for (int second = 0; second < 1000; second++, containers.now_ns += NS_PER_S) {
		n_lookups += run_jobs();
		containers_retry(&containers);
	}
	assert_int_equal(n_lookups, MAX_CONTAINER_TRIES);
	assert_int_equal(containers_count(&containers).n_unnamed, 1);

	on_disk = (struct container_names){ .name = "web" };
	add_sample(WEB);
	containers_retry(&containers);
	run_jobs();
	assert_string_equal(name_of_sample(0), "web");
}

static void made_up_containers_are_bounded_and_leave_the_system_its_names(UNUSED void **state)
{
	size_t n_lookups = 0;
	for (unsigned i = 0; i < MAX_CONTAINERS + 10; i++) {
		char cgroup[128];
		snprintf(cgroup, sizeof(cgroup), "/user.slice/user@7.service/%064x", i);
		containers_see(&containers, cgroup);
		n_lookups += run_jobs();
	}
	assert_int_equal(n_lookups, USER_LOOKUP_BURST);
	add_sample(WEB);
	run_jobs();
	assert_string_equal(name_of_sample(0), "web");
	struct container_counts counts = containers_count(&containers);
	assert_int_equal(counts.n_named + counts.n_unnamed, MAX_CONTAINERS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_first_samples_get_the_name_that_came_after_them),
		TEST(a_question_does_not_wait_long_for_a_stalled_lookup),
		TEST(a_restart_brings_the_new_name_and_a_removal_keeps_the_last),
		TEST(one_with_no_name_is_counted_and_tried_again_while_it_is_used),
		TEST(made_up_containers_are_bounded_and_leave_the_system_its_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
