/*
 * Many parts of series in one request. A server takes or refuses each by itself, and seldom says
 * which. So a request that was refused is not sent again, and its loss is known only within bounds.
 */
#pragma once

#include "fleet/http.h"
#include "fleet/series.h"
#include "format/otlp/write.h"

struct batch {
	const struct series_part *parts;
	size_t n_parts;
	/* What the protocol's pack() makes of them. */
	struct buffer body;
	sample_counts counts; /* of each profile, as the server numbers them */
};

enum outcome {
	OUTCOME_FAILED,	   /* try again; what was taken then has the same labels and time */
	OUTCOME_SENSELESS, /* likewise: a success, but not in this protocol */
	OUTCOME_TOO_LARGE, /* nothing was taken, and a smaller request may be */
	OUTCOME_SETTLED,   /* what was not taken never will be */
};

struct verdict {
	enum outcome outcome;
	uint64_t n_refused;	/* samples that are lost for certain */
	uint64_t n_unconfirmed; /* and how many more may be */
	bool is_complaint;	/* even if nothing is lost */
	struct reader words;	/* the part of the reply that is for people */
};

struct series_protocol {
	const char *server; /* for messages */
	struct series_style style;
	const char *path;
	struct http_field headers[2];
	int (*pack)(struct batch *batch, const struct host_identity *identity);
	/* Any @reply is safe. */
	struct verdict (*judge)(const struct batch *batch, long status, struct reader reply);
};

/*
 * Sends @n parts. @tenant may be NULL. Returns 0 if they are settled, -EMSGSIZE if there are too
 * many, and any other error if they must be tried again. @error has the words of a complaint too.
 */
int batch_send(const struct series_protocol *protocol, struct http *http,
	       const struct host_identity *identity, const char *tenant,
	       const struct series_part *parts, size_t n, struct verdict *ret, struct error *error);

/* For the protocols. */

/* The verdict if from @least to @most of the profiles were refused, and it is not known which. */
struct verdict batch_refused(const struct batch *batch, size_t least, size_t most);

bool reply_has(struct reader reply, const char *text);
