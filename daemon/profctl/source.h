/* Where samples come from: the daemon, or a recording. Failures print, and give an exit status. */
#pragma once

#include "rpc/client.h"

struct source {
	const char *socket_path;
	const char *path; /* a recording, "-" for stdin, or NULL for the daemon */
	FILE *copy;	  /* of a pipe, which may have to be read more than once */
	bool own_only;	  /* the daemon has answered, and hides other users' processes */
};

void source_release(struct source *source);

/* For a source with a path. */
const char *source_name(const struct source *source);

int source_query(struct source *source, const struct selector *selector, struct profile **ret);

/* Explains why a call of rpc/client.h gave @err. */
int fail_daemon_call(const char *socket_path, int err, const struct rpc_error *error);
