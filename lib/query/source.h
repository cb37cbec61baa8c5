/* Where samples come from: the daemon, a file or a fleet. It can be asked any number of times. */
#pragma once

#include "fleet/clickhouse/query.h"
#include "format/input.h"
#include "rpc/client.h"

/* The caller sets the first four, as far as they apply, and zeroes the rest. */
struct source {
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

static inline bool source_is_fleet(const struct source *source)
{
	return source->fleet.url;
}

void source_release(struct source *source);

/* For a source with a path. */
const char *source_name(const struct source *source);

/* Reads the file if it is another tool's. source_query() does so by itself. */
int source_open(struct source *source, struct error *error);

/* The event that a question means if it names none. For an open source, which it borrows from. */
const char *source_default_event(const struct source *source);

/* Of the daemon or a file. */
int source_query(struct source *source, const struct selector *selector, struct profile **ret,
		 struct error *error);
int source_query_fleet(struct source *source, const struct fleet_question *question,
		       struct profile **ret, uint64_t *ret_n_hosts, struct error *error);

/* rpc_status(), with its failure explained. */
int daemon_status(const char *socket_path, json_t **ret, struct error *error);

static inline int error_answer_too_large(struct error *error)
{
	error_set(error, 0, "out of memory; ask for a shorter range");
	return -ENOMEM;
}
