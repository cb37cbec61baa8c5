/* What the monitor prepares for every worker: an account, a directory, a socket and limits. */
#pragma once

#include "profd/link.h"

struct premises {
	bool has_account;
	uid_t uid;
	gid_t gid;
	gid_t reader_gid;
	int listen_fd;
	const char *own_socket; /* the path, if we made the socket and not systemd */
};

/* Borrows @settings. It logs why it fails. */
int premises_open(struct premises *premises, const struct settings *settings);
void premises_close(struct premises *premises);
