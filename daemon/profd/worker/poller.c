#include "profd/worker/poller.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/clock.h"

static int watch(int epoll_fd, int fd, uint32_t events, enum wake_cause cause)
{
	struct epoll_event event = { .events = EPOLLIN | events, .data.u32 = cause };
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int open_set(const struct worker_setup *setup, int notify_fd, int signal_fd)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	if (fd < 0)
		return -errno;
	int err = watch(fd, notify_fd, 0, WAKE_NOTICE) ?: watch(fd, setup->listen_fd, 0, WAKE_CLIENT)
			  ?: watch(fd, setup->control_fd, 0, WAKE_CONTROL) ?: watch(fd, signal_fd, 0, WAKE_TERMINATE);
	if (!err && setup->scan_ring_fd >= 0)
		err = watch(fd, setup->scan_ring_fd, EPOLLET, WAKE_RING);
	/* By edge, because a ring with one sample in it counts as readable. */
	for (size_t i = 0; !err && i < setup->n_cpus; i++) {
		err = watch(fd, setup->cpus[i].ring_fd, EPOLLET, WAKE_RING);
		for (size_t j = 0; !err && j < N_SIDE_RINGS; j++)
			err = watch(fd, setup->cpus[i].side_band_fds[j], EPOLLET, WAKE_RING);
	}
	return err ?: fd;
}

int poller_open(struct poller *poller, const struct worker_setup *setup)
{
	/* The monitor's signals stay blocked, and it tells us of the others. */
	sigset_t terminate;
	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	int signal_fd = signalfd(-1, &terminate, SFD_CLOEXEC);
	poller->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (signal_fd < 0 || poller->notify_fd < 0 ||
	    fcntl(setup->listen_fd, F_SETFL, O_NONBLOCK) < 0)
		return -errno;
	poller->epoll_fd = open_set(setup, poller->notify_fd, signal_fd);
	return MIN(poller->epoll_fd, 0);
}

unsigned poller_wait(const struct poller *poller, int64_t limit_ns)
{
	struct epoll_event events[64];
	int n = epoll_wait(poller->epoll_fd, events, ARRAY_SIZE(events),
			   (int)howmany(MAX(limit_ns, 0), NS_PER_MS));
	unsigned causes = 0;
	for (int i = 0; i < n; i++)
		causes |= events[i].data.u32;
	if (causes & WAKE_NOTICE)
		eventfd_read(poller->notify_fd, &(eventfd_t){ 0 });
	return causes;
}
