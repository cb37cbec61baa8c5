#include "base/job_pool.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <utlist.h>

struct job_pool {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct job *waiting, *running, *done;
	size_t n_uncollected, max_uncollected;
	int notify_fd;
	bool is_closing;
	unsigned n_idle, n_threads, max_threads;
	pthread_t threads[];
};

struct job_pool *job_pool_new(unsigned max_threads, size_t max_uncollected, int notify_fd)
{
	struct job_pool *pool = calloc(1, sizeof(*pool) + max_threads * sizeof(pthread_t));
	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_work, NULL);
	pool->notify_fd = notify_fd;
	pool->max_threads = max_threads;
	pool->max_uncollected = max_uncollected;
	return pool;
}

static bool lane_is_busy(const struct job_pool *pool, uint64_t lane)
{
	const struct job *job;
	DL_FOREACH(pool->running, job)
		if (job->lane == lane)
			return true;
	return false;
}

static struct job *next_job(const struct job_pool *pool)
{
	if (pool->n_uncollected >= pool->max_uncollected && !pool->is_closing)
		return NULL;
	struct job *job;
	DL_FOREACH(pool->waiting, job)
		if (!lane_is_busy(pool, job->lane))
			return job;
	return NULL;
}

static void move_job(struct job **from, struct job **to, struct job *job)
{
	DL_DELETE(*from, job);
	DL_APPEND(*to, job);
}

static void *serve(void *argument);

static void rouse_thread(struct job_pool *pool)
{
	if (pool->n_idle)
		pthread_cond_signal(&pool->has_work);
	else if (pool->n_threads < pool->max_threads && !pool->is_closing &&
		 pthread_create(&pool->threads[pool->n_threads], NULL, serve, pool) == 0)
		pool->n_threads++;
}

static void *serve(void *argument)
{
	struct job_pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	for (;;) {
		struct job *job = next_job(pool);
		if (!job && pool->is_closing)
			break;
		if (!job) {
			pool->n_idle++;
			pthread_cond_wait(&pool->has_work, &pool->lock);
			pool->n_idle--;
			continue;
		}
		move_job(&pool->waiting, &pool->running, job);
		pool->n_uncollected++;
		/* Two quick submissions may have roused the same thread. */
		if (next_job(pool))
			rouse_thread(pool);
		pthread_mutex_unlock(&pool->lock);
		job->run(job);
		pthread_mutex_lock(&pool->lock);
		move_job(&pool->running, &pool->done, job);
		eventfd_write(pool->notify_fd, 1);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

void job_pool_submit(struct job_pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	DL_APPEND(pool->waiting, job);
	if (!lane_is_busy(pool, job->lane))
		rouse_thread(pool);
	pthread_mutex_unlock(&pool->lock);
}

struct job *job_pool_collect(struct job_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	struct job *done = TAKE(pool->done);
	for (const struct job *job = done; job; job = job->next)
		pool->n_uncollected--;
	if (done && next_job(pool))
		rouse_thread(pool);
	pthread_mutex_unlock(&pool->lock);
	return done;
}

void jobs_finish(struct job *jobs)
{
	struct job *job, *next;
	DL_FOREACH_SAFE(jobs, job, next)
		job->finish(job);
}

void job_pool_free(struct job_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->n_threads; i++)
		pthread_join(pool->threads[i], NULL);
	jobs_finish(pool->done);
	free(pool);
}
