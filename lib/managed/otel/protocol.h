/*
 * A reader's reply about OpenTelemetry's process context, which is asked no questions. The layout's
 * words are those of abi/otel.h. After the struct answers_head come a struct otel_head, the
 * resource's labels, and the keys of the threads' attributes. No text need end with a NUL.
 */
#pragma once

#include "abi/otel.h"
#include "abi/record.h"
#include "managed/protocol.h"

enum {
	MAX_RESOURCE_LABELS = 8,
	MAX_OTEL_KEYS = 256,
};

struct otel_head {
	uint64_t published_ns;
	uint16_t n_labels;	  /* each a struct thread_label */
	uint16_t n_keys;	  /* each a struct otel_key */
	uint32_t has_thread_part; /* its threads have contexts too, of a known version */
};

struct otel_key {
	char text[LABEL_KEY_BYTES]; /* empty if it is too long */
};
