#include "profd/worker/errands.h"

#include <pthread.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/clock.h"

#define MAX_PARSING_NS (60 * NS_PER_S)

enum {
	N_PROC_THREADS = 3
};

/* There are as many channels and tags as threads, so none is ever waited for. */
struct errands {
	struct shared_state *shared;
	struct job_pool *file_jobs, *proc_jobs;
	pthread_mutex_t lock;
	int free_channels[N_CHANNELS];
	size_t n_free_channels;
	struct {
		clockid_t clock;
		int64_t start_ns;
	} parsers[N_BUSY_TAGS]; /* the CPU time of the thread that holds each tag */
};

struct errands *errands_new(struct shared_state *shared, int notify_fd)
{
	struct errands *errands = malloc(sizeof(*errands));
	if (!errands)
		return NULL;
	*errands =
		(struct errands){ .shared = shared,
				  .file_jobs = job_pool_new(N_CHANNELS - N_PROC_THREADS, notify_fd),
				  .proc_jobs = job_pool_new(N_PROC_THREADS, notify_fd),
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .n_free_channels = N_CHANNELS };
	memcpy(errands->free_channels, shared->setup.channel_fds, sizeof(errands->free_channels));
	return errands->file_jobs && errands->proc_jobs ? errands : NULL;
}

void errands_submit_for_file(struct errands *errands, struct job *job)
{
	job_pool_submit(errands->file_jobs, job);
}

void errands_submit(struct errands *errands, struct job *job)
{
	job_pool_submit(errands->proc_jobs, job);
}

struct job *errands_collect(struct errands *errands)
{
	struct job *jobs = job_pool_collect(errands->file_jobs),
		   *more = job_pool_collect(errands->proc_jobs);
	DL_CONCAT(jobs, more);
	return jobs;
}

int errands_ask(struct errands *errands, const struct request *request)
{
	pthread_mutex_lock(&errands->lock);
	int channel = errands->free_channels[--errands->n_free_channels];
	pthread_mutex_unlock(&errands->lock);

	int result = send(channel, request, sizeof(*request), MSG_NOSIGNAL) < 0
			     ? -errno
			     : reply_receive(channel);

	pthread_mutex_lock(&errands->lock);
	errands->free_channels[errands->n_free_channels++] = channel;
	pthread_mutex_unlock(&errands->lock);
	return result;
}

volatile uint64_t *errands_begin_parsing(struct errands *errands, uint64_t tag)
{
	struct shared_state *shared = errands->shared;
	for (size_t i = 0; i < MAX_SUSPECTS; i++)
		if (shared->suspects[i].tag == tag &&
		    shared->suspects[i].strikes >= STRIKES_TO_SKIP)
			return NULL;
	pthread_mutex_lock(&errands->lock);
	volatile uint64_t *slot = &shared->busy_tags[1];
	while (*slot)
		slot++;
	size_t index = slot - shared->busy_tags;
	pthread_getcpuclockid(pthread_self(), &errands->parsers[index].clock);
	errands->parsers[index].start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	*slot = tag;
	pthread_mutex_unlock(&errands->lock);
	return slot;
}

bool errands_have_runaway(struct errands *errands)
{
	bool has_runaway = false;
	pthread_mutex_lock(&errands->lock);
	for (size_t i = 1; i < N_BUSY_TAGS; i++)
		has_runaway |= errands->shared->busy_tags[i] &&
			       clock_ns(errands->parsers[i].clock) - errands->parsers[i].start_ns >
				       MAX_PARSING_NS;
	pthread_mutex_unlock(&errands->lock);
	return has_runaway;
}
