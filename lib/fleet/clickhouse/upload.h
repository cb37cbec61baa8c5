/* Windows as rows of the tables in schema/tables.sql, and their way there. */
#pragma once

#include "fleet/clickhouse/function_rows.h"
#include "fleet/clickhouse/statement.h"
#include "fleet/host_identity.h"
#include "profile/profile.h"

/* Zeroed, it is ready. It remembers which stacks it has sent, so keep it between sends. */
struct upload {
	struct buffer frames, stacks, samples, windows;
	struct function_rows functions;
	INTERNED(uint64_t) sent;
	int64_t version_ns; /* of the last window; it rises even if the clock steps back */
	bool lacks_sums;    /* the last send found no table for them */
};

/* For CLEANUP(upload_release).  */
void upload_release_cleanup(struct upload *upload);

/*
 * Adds @window, which starts and ends on multiples of @grid_ns, a whole number of seconds. It will
 * replace every window that its host has sent within its range. If memory runs out, upload_send()
 * says so.
 */
void upload_add(struct upload *upload, const struct profile *window,
		const struct host_identity *identity, int64_t grid_ns, int64_t now_ns);

size_t upload_bytes(const struct upload *upload);

/* Sends and forgets what was added. After a failure, each window is in whole or not at all. */
int upload_send(struct upload *upload, struct http *http, struct error *error);
