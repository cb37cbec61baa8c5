/* What the draining thread sleeps on. */
#pragma once

#include "profd/link.h"

enum wake_cause {
	WAKE_RING = 1 << 0,
	WAKE_NOTICE = 1 << 1, /* a job is done, or a client has a question */
	WAKE_CLIENT = 1 << 2,
	WAKE_CONTROL = 1 << 3,
	WAKE_TERMINATE = 1 << 4,
};

struct poller {
	int notify_fd; /* an eventfd, for other threads */
	int epoll_fd;
};

int poller_open(struct poller *poller, const struct worker_setup *setup);

/* Returns a set of enum wake_cause, which is empty after the time limit. */
unsigned poller_wait(const struct poller *poller, int64_t limit_ns);
