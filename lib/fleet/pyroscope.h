/*
 * Windows as requests to Pyroscope's push API, within its default limits. Each request is one pprof
 * profile of one event and service: the server may take a part of a request with several, and a
 * retry would then count that part twice.
 */
#pragma once

#include "fleet/host_identity.h"
#include "fleet/http.h"
#include "profile/profile.h"

enum {
	UUID_SIZE = 37,
	/* The server allows a series 30, and these are some of them. */
	MAX_HOST_LABELS = 12,
};

struct pyroscope_request {
	struct buffer body; /* empty for a single stack that is too large to send */
	char id[UUID_SIZE]; /* made from the contents, so a retry has the same */
	uint64_t n_samples;
};

typedef ARRAY(struct pyroscope_request) pyroscope_requests;

/* For CLEANUP(pyroscope_requests_release). */
void pyroscope_requests_release_cleanup(pyroscope_requests *requests);

/* Whether a label may be called @key. */
bool pyroscope_allows_key(struct sized_string key);

/* Appends those for @window to @requests. */
int pyroscope_plan(const struct profile *window, const struct host_identity *identity,
		   pyroscope_requests *requests);

/* @tenant may be NULL. -EBADMSG if the server will never take @request. */
int pyroscope_send(struct http *http, const char *tenant, const struct pyroscope_request *request,
		   struct error *error);
