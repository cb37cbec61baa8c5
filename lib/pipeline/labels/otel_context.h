/* OpenTelemetry's contexts as labels: the process's from a reader, and a thread's from BPF. */
#pragma once

#include "managed/otel/protocol.h"
#include "pipeline/labels/label_set.h"

/* Zeroed, it has nothing. */
struct otel_context {
	struct otel_head head;
	byte_array rest; /* of the reply */
};

/* Replaces it by @reply, which is foreign bytes. It is unchanged after -EBADMSG or -ENOMEM. */
int otel_context_learn(struct otel_context *context, struct reader reply);

void otel_put_resource(const struct otel_context *context, struct label_set *set);

/* @section is a sample's SECTION_OTEL_CONTEXT, which may be empty. */
void otel_put_thread(const struct otel_context *context, struct reader section,
		     struct label_set *set);
