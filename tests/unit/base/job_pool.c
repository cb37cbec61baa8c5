#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/eventfd.h>

#include "base/job_pool.h"

#include <cmocka.h>

struct test_job {
	struct job job;
	sem_t *gate;
	int *n_finished;
	int place;
};

static void run(struct job *job)
{
	sem_t *gate = ((struct test_job *)job)->gate;
	if (gate)
		sem_wait(gate);
}

static void finish(struct job *base)
{
	struct test_job *job = (struct test_job *)base;
	job->place = ++*job->n_finished;
}

static void a_stalled_lane_holds_up_only_itself(UNUSED void **state)
{
	CLEANUP(close) int notify_fd = eventfd(0, 0);
	struct job_pool *pool = job_pool_new(2, SIZE_MAX, notify_fd);
	sem_t gate;
	sem_init(&gate, 0, 0);
	int n_finished = 0;
	struct test_job jobs[8];
	for (int i = 0; i < 8; i++) {
		jobs[i] = (struct test_job){
			{ run, finish, .lane = i / 4 }, i ? NULL : &gate, &n_finished, 0
		};
		job_pool_submit(pool, &jobs[i].job);
	}
	for (eventfd_t count; n_finished < 4 && eventfd_read(notify_fd, &count) == 0;)
		jobs_finish(job_pool_collect(pool));
	sem_post(&gate);
	job_pool_free(pool);
	for (int i = 0; i < 8; i++)
		assert_int_equal(jobs[i].place, 1 + (i + 4) % 8);
}

static void no_more_jobs_run_than_the_backlog_allows(UNUSED void **state)
{
	CLEANUP(close) int notify_fd = eventfd(0, 0);
	struct job_pool *pool = job_pool_new(4, 3, notify_fd);
	int n_finished = 0;
	struct test_job jobs[200];
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = (struct test_job){ { run, finish, .lane = i }, NULL, &n_finished, 0 };
		job_pool_submit(pool, &jobs[i].job);
	}
	for (eventfd_t count; n_finished < 200 && eventfd_read(notify_fd, &count) == 0;) {
		int n_before = n_finished;
		jobs_finish(job_pool_collect(pool));
		assert_in_range(n_finished - n_before, 0, 3);
	}
	job_pool_free(pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stalled_lane_holds_up_only_itself),
		cmocka_unit_test(no_more_jobs_run_than_the_backlog_allows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
