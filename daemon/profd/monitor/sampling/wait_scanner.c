#include "profd/monitor/sampling/wait_scanner.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "abi/record.h"
#include "base/clock.h"
#include "base/macro.h"
#include "interval/look_pace.h"

#define MIN_PERIOD_NS (20 * NS_PER_MS)

enum {
	PERIOD_PER_COST = 50, /* so scans take at most 2% of a CPU */
};

struct scanner {
	int link_fd;
	volatile struct sampler_control *control;
	sem_t has_started;
};

/* Returns the CPU time that it took. */
static int64_t scan(const struct scanner *scanner)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	scanner->control->wants_scan = false;
	CLEANUP(close) int fd = bpf_iter_create(scanner->link_fd);
	/* The program writes nothing, but the kernel pauses after a million tasks. */
	for (char byte; fd >= 0 && read(fd, &byte, 1) < 0 && errno == EAGAIN;)
		;
	if (fd < 0)
		scanner->control->wants_scan = true;
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void *scan_for_unsampled(void *argument)
{
	struct scanner *scanner = argument;
	sem_post(&scanner->has_started);
	unsigned seed = (unsigned)clock_ns(CLOCK_MONOTONIC);
	int64_t period_ns = MIN_PERIOD_NS, slot_ns = clock_ns(CLOCK_MONOTONIC);
	for (;;) {
		scanner->control->scan_period_ns = period_ns;
		/* Each at a random moment of its period, lest it fall into step with a workload. */
		slot_ns = MAX(slot_ns + period_ns, clock_ns(CLOCK_MONOTONIC) - period_ns);
		int64_t due_ns = slot_ns + rand_r(&seed) % period_ns;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S }, NULL);
		if (!scanner->control->wants_scan)
			continue;
		/* One scan that copied many stacks says little of the next. */
		int64_t wanted_ns = PERIOD_PER_COST * scan(scanner);
		period_ns = MAX(MIN(wanted_ns, period_ns + period_ns / 8), MIN_PERIOD_NS);
	}
	return NULL;
}

static void *look(void *argument)
{
	struct scanner *scanner = argument;
	struct look_pace pace =
		look_pace_start(clock_ns(CLOCK_MONOTONIC), (int)sysconf(_SC_NPROCESSORS_ONLN));
	sem_post(&scanner->has_started);
	for (;;) {
		scanner->control->scan_period_ns = pace.period_ns;
		int64_t due_ns = look_pace_next(&pace);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S }, NULL);
		scanner->control->look_weight_ns =
			look_pace_weigh(&pace, clock_ns(CLOCK_MONOTONIC));
		scanner->control->looks.n_looks++;
		look_pace_adapt(&pace, scan(scanner));
	}
	return NULL;
}

int wait_scanner_start(int iterator_link_fd, int control_map_fd, enum scan_purpose purpose)
{
	static struct scanner scanner;
	scanner.link_fd = fcntl(iterator_link_fd, F_DUPFD_CLOEXEC, 0);
	scanner.control = mmap(NULL, sizeof(*scanner.control), PROT_READ | PROT_WRITE, MAP_SHARED,
			       control_map_fd, 0);
	if (scanner.link_fd < 0 || scanner.control == MAP_FAILED)
		return -errno;
	pthread_t thread;
	void *(*run)(void *) = purpose == SCAN_BY_LOOKS ? look : scan_for_unsampled;
	sem_init(&scanner.has_started, 0, 0);
	int err = pthread_create(&thread, NULL, run, &scanner);
	if (err)
		return -err;
	/* We fork next, and a child would never get a lock that a starting thread holds, as ASan's.
	 */
	TEMP_FAILURE_RETRY(sem_wait(&scanner.has_started));
	return -pthread_detach(thread);
}
