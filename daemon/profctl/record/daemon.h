/* The private profd behind a recording. Failures print, and give an exit status. */
#pragma once

#include <sys/un.h>

#include "profile/event_spec.h"
#include "profile/selector.h"

struct sampling_options {
	const char *frequency; /* these three are for profd to judge */
	ARRAY(const char *) events;
	const char *unwinder;
	struct event_list event_list; /* what @events come to */
	const char *cgroup;
	selector_numbers pids;
	bool isolated_cpus;
	bool allow_unsafe_kernel;
};

struct private_daemon {
	pid_t pid;	 /* 0 when it is not running */
	char *directory; /* temporary: it holds the history and the socket */
	char socket_path[sizeof(((struct sockaddr_un *)NULL)->sun_path)];
};

/* Returns once sampling is on. Whatever it returns, private_daemon_release() must follow. */
int private_daemon_start(struct private_daemon *daemon, const struct sampling_options *options);

/* Whether it has exited. It is left for private_daemon_stop() to collect. */
bool private_daemon_has_exited(const struct private_daemon *daemon);

/* Prints its warnings, and waits until it has written its history and exited. */
int private_daemon_stop(struct private_daemon *daemon);

/* Ends it if it still runs, and removes its directory unless that was taken. */
void private_daemon_release(struct private_daemon *daemon);
