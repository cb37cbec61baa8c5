/* The ClickHouse that --fleet names. */
#pragma once

#include "fleet/clickhouse/query.h"

struct fleet_source {
	struct http_options server; /* without a URL, no fleet is asked */
	struct fleet_filter filter;
	struct http *http;

	/* Set before a query: the labels that its answer must keep apart. */
	const char *const *keys; /* NULL: what an export shows, which is comm, unit and uid */
	size_t n_keys;
	bool all_labels;

	uint64_t n_hosts; /* that sent anything for the range of the last answer */
};

void fleet_source_release(struct fleet_source *fleet);

/* A failure prints, and gives an exit status. */
int fleet_source_query(struct fleet_source *fleet, const struct selector *selector,
		       struct profile **ret);
