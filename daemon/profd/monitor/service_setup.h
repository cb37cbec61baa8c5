/* What the monitor prepares for every worker: an account, a directory, a socket and limits. */
#pragma once

#include "profd/link.h"

struct service_setup {
	bool has_account;
	uid_t uid;
	gid_t gid;
	gid_t reader_gid;
	int listen_fd;
	const char *own_socket; /* the path, if we made the socket and not systemd */
};

/* Whether the worker will be another user than the monitor. */
bool service_setup_has_account(const struct settings *settings);

/* Borrows @settings. It logs why it fails. */
int service_setup_open(struct service_setup *service, const struct settings *settings);
void service_setup_close(struct service_setup *service);
