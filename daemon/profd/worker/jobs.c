#include "profd/worker/jobs.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <utlist.h>

#include "profd/kernel_clock.h"

#define MAX_PARSING_NS (60 * NS_PER_S)

enum {
	N_PROCESS_THREADS = 3,
	N_READER_THREADS = 4,
	N_FILE_THREADS = N_CHANNELS - N_PROCESS_THREADS - N_READER_THREADS,
	/* As many again may have been collected, and wait to be finished. */
	MAX_UNCOLLECTED = MAX_UNFINISHED_PROCESS_JOBS / 2,
};

/* There are as many channels and tags as threads, so none is ever waited for. */
struct jobs {
	struct host host;
	struct shared_state *shared;
	struct job_pool *pools[N_JOB_KINDS];
	pthread_mutex_t lock;
	int free_channels[N_CHANNELS];
	size_t n_free_channels;
	struct {
		clockid_t clock;
		int64_t start_ns;
	} parsers[N_BUSY_TAGS]; /* the CPU time of the thread that holds each tag */
};

static void submit(struct host *host, enum job_kind kind, struct job *job)
{
	job_pool_submit(((struct jobs *)host)->pools[kind], job);
}

/* A pidfd needs no privilege, and tells a zombie from a process whose main thread alone has gone.
 */
static bool is_running(UNUSED struct host *host, uint32_t pid)
{
	CLEANUP(close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 0;
}

static int64_t now_ns(UNUSED struct host *host, clockid_t clock)
{
	return clock == CLOCK_REALTIME ? clock_ns(clock) : kernel_clock_ns(clock);
}

static int ask_monitor(struct host *host, const struct request *request)
{
	struct jobs *jobs = (struct jobs *)host;
	pthread_mutex_lock(&jobs->lock);
	int channel = jobs->free_channels[--jobs->n_free_channels];
	pthread_mutex_unlock(&jobs->lock);

	int result = send(channel, request, sizeof(*request), MSG_NOSIGNAL) < 0
			     ? -errno
			     : reply_receive(channel);

	pthread_mutex_lock(&jobs->lock);
	jobs->free_channels[jobs->n_free_channels++] = channel;
	pthread_mutex_unlock(&jobs->lock);
	return result;
}

static int open_requested(struct host *host, const struct request *request)
{
	return request->kind == REQUEST_RUNS ? ((struct jobs *)host)->shared->setup.census_fd
					     : ask_monitor(host, request);
}

static void sleep_ns(UNUSED struct host *host, int64_t duration_ns)
{
	usleep(duration_ns / NS_PER_US);
}

/* The monitor reads the tags after a crash. */
static volatile uint64_t *begin_parsing(struct host *host, uint64_t tag)
{
	struct jobs *jobs = (struct jobs *)host;
	struct shared_state *shared = jobs->shared;
	for (size_t i = 0; i < MAX_SUSPECTS; i++)
		if (shared->suspects[i].tag == tag &&
		    shared->suspects[i].strikes >= STRIKES_TO_SKIP)
			return NULL;
	pthread_mutex_lock(&jobs->lock);
	volatile uint64_t *slot = &shared->busy_tags[1];
	while (*slot)
		slot++;
	size_t index = slot - shared->busy_tags;
	pthread_getcpuclockid(pthread_self(), &jobs->parsers[index].clock);
	jobs->parsers[index].start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	*slot = tag;
	pthread_mutex_unlock(&jobs->lock);
	return slot;
}

struct host *jobs_new(struct shared_state *shared, int notify_fd)
{
	CLEANUP(free) struct jobs *jobs = malloc(sizeof(*jobs));
	if (!jobs)
		return NULL;
	*jobs = (struct jobs){
		.host = { submit, is_running, now_ns, open_requested, sleep_ns, begin_parsing },
		.shared = shared,
		.pools = { [JOB_READS_FILE] = job_pool_new(N_FILE_THREADS, SIZE_MAX, notify_fd),
			   [JOB_READS_PROCESS] =
				   job_pool_new(N_PROCESS_THREADS, MAX_UNCOLLECTED, notify_fd),
			   [JOB_ASKS_READER] =
				   job_pool_new(N_READER_THREADS, SIZE_MAX, notify_fd) },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.n_free_channels = N_CHANNELS,
	};
	memcpy(jobs->free_channels, shared->setup.channel_fds, sizeof(jobs->free_channels));
	for (enum job_kind kind = 0; kind < N_JOB_KINDS; kind++)
		if (!jobs->pools[kind])
			return NULL;
	return &TAKE(jobs)->host;
}

struct job *jobs_collect(struct host *host)
{
	struct job *all = NULL;
	for (enum job_kind kind = 0; kind < N_JOB_KINDS; kind++) {
		struct job *more = job_pool_collect(((struct jobs *)host)->pools[kind]);
		DL_CONCAT(all, more);
	}
	return all;
}

bool jobs_have_runaway(struct host *host)
{
	struct jobs *jobs = (struct jobs *)host;
	bool has_runaway = false;
	pthread_mutex_lock(&jobs->lock);
	for (size_t i = 1; i < N_BUSY_TAGS; i++)
		has_runaway |= jobs->shared->busy_tags[i] &&
			       clock_ns(jobs->parsers[i].clock) - jobs->parsers[i].start_ns >
				       MAX_PARSING_NS;
	pthread_mutex_unlock(&jobs->lock);
	return has_runaway;
}
