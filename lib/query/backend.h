/* Where samples come from: the daemon, a file or a fleet. It can be asked any number of times. */
#pragma once

#include "fleet/clickhouse/query.h"
#include "format/input.h"
#include "rpc/client.h"

/* The caller sets the first four, as far as they apply, and zeroes the rest. */
struct backend {
	const char *socket_path;
	const char *path;	   /* a file, "-" for stdin, or else NULL */
	struct http_options fleet; /* without a URL, no fleet is asked */
	/* Hears of work that may take long, and with NULL of its end. May be NULL. */
	void (*on_progress)(const char *work);

	FILE *copy; /* of a pipe or a gzipped recording, to be read more than once */
	bool is_open;
	bool own_only;	    /* the daemon has answered, and hides other users' processes */
	struct input input; /* has a profile once the file has proved to be another tool's */
	struct http *http;
};

static inline bool backend_is_fleet(const struct backend *backend)
{
	return backend->fleet.url;
}

/* Whether each sample has its own time. For an open backend. */
static inline bool backend_has_times(const struct backend *backend)
{
	return !backend->input.profile || backend->input.has_times;
}

void backend_release(struct backend *backend);

/* For a backend with a path. */
const char *backend_name(const struct backend *backend);

/* Reads the file if it is another tool's. backend_query() does so by itself. */
int backend_open(struct backend *backend, struct error *error);

/* The event that a question means if it names none. For an open backend, which it borrows from. */
const char *backend_default_event(const struct backend *backend);

/* Of the daemon or a file. */
int backend_query(struct backend *backend, const struct selector *selector, struct profile **ret,
		  struct error *error);
int backend_query_fleet(struct backend *backend, const struct fleet_question *question,
			struct fleet_answer *ret, struct error *error);

/* rpc_status(), with its failure explained. */
int daemon_status(const char *socket_path, json_t **ret, struct error *error);

static inline int error_answer_too_large(struct error *error)
{
	error_set(error, 0, "out of memory; ask for a shorter range");
	return -ENOMEM;
}
