/* The body of an OTLP request for profiles, for a file or for a server. */
#pragma once

#include "format/otlp/labels.h"

typedef ARRAY(uint64_t) sample_counts;

/* Zeroed, it is empty. A failure is for want of memory, and sticks in @body. */
struct otlp_request {
	struct buffer body;
	struct otlp_dictionary dictionary;
	sample_counts counts; /* of each OTLP profile, in the order of the body */
};

/* For CLEANUP(otlp_request_release). */
void otlp_request_release_cleanup(struct otlp_request *request);

/*
 * Adds @profile, whose samples are of one event, as an OTLP profile for each resource. CPU time has
 * one for each rate too, each starting 1 ms after the last. Samples that OTLP cannot tell apart are
 * summed. LC_CTYPE must be a UTF-8 locale.
 */
void otlp_request_add(struct otlp_request *request, const struct profile *profile,
		      const struct otlp_origin *origin);

/* Completes the body. */
int otlp_request_finish(struct otlp_request *request);
