/* Where samples come from: the daemon, a file or a fleet. Failures print, and give an exit status.
 */
#pragma once

#include "format/input.h"
#include "query/source_fleet.h"
#include "rpc/client.h"

struct source {
	const char *socket_path;
	const char *path; /* a file, "-" for stdin, or else NULL */
	FILE *copy;	  /* of a pipe or a gzipped recording, to be read more than once */
	bool is_open;
	bool own_only;		/* the daemon has answered, and hides other users' processes */
	struct foreign foreign; /* has a profile once the file has proved to be another tool's */
	struct fleet_source fleet;
};

static inline bool source_is_fleet(const struct source *source)
{
	return source->fleet.server.url;
}

void source_release(struct source *source);

/* For a source with a path. */
const char *source_name(const struct source *source);

/* Reads the file if it is another tool's. source_query() does so by itself. */
int source_open(struct source *source);

/* The event that a question means if it names none. For an open source, which it borrows from. */
const char *source_default_event(const struct source *source);

int source_query(struct source *source, const struct selector *selector, struct profile **ret);

/* Explains why a call of rpc/client.h gave @err. */
int fail_daemon_call(const char *socket_path, int err, const struct rpc_error *error);
