/*
 * A window as profiles of one event and service each, for the servers that keep series: Pyroscope,
 * and whatever takes OTLP. Pyroscope may stand behind either, so both keep to its default limits.
 */
#pragma once

#include "fleet/series_labels.h"
#include "format/series_names.h"

/*
 * The server takes 4 MiB once unpacked. But its rate limiter lets at most 2 MiB through at once,
 * and would answer anything larger with "try again" for ever.
 */
#define MAX_PART_BYTES MIB

enum {
	UUID_SIZE = 37,
	/* The server allows a series 30, and these are some of them. */
	MAX_HOST_LABELS = 12,
};

/* A series, or a part of one that is too large. */
struct series_part {
	const char *service; /* the plan's, as is the event */
	const char *event;
	uint64_t n_samples;
	uint64_t n_trimmed;	 /* those that lack a label which they should have */
	size_t size;		 /* unpacked; above MAX_PART_BYTES only for a single stack */
	char id[UUID_SIZE];	 /* made from the contents, so a retry has the same */
	struct profile *profile; /* or NULL, if the encoding is all that a request needs */
	struct buffer encoding;
};

/* How a protocol wants its series. */
struct series_style {
	unsigned n_own_labels; /* that it gives a series, beside the host's and the samples' */
	struct key_style keys;
	service_namer *name_service;
	/* Sets the size and the id of @part from its profile, which it may trade for an encoding.
	 */
	int (*encode)(struct series_part *part, const struct host_identity *identity);
};

/* Zeroed, it is empty. */
struct series_plan {
	ARRAY(struct series_part) parts;
	struct string_table names;
};

/* For CLEANUP(series_plan_release). */
void series_plan_release_cleanup(struct series_plan *plan);

/* Fills an empty @plan. The same window always gives the same parts, in the same order. */
int series_plan_make(struct series_plan *plan, const struct profile *window,
		     const struct host_identity *identity, const struct series_style *style);

void series_part_set_id(struct series_part *part, const void *bytes, size_t size, uint64_t seed);
