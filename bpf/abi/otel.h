/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What OpenTelemetry's SDKs publish for profilers: a process context (OTEP 4719), which a reader
 * decodes, and a thread context (OTEP 4947), which BPF copies with each sample.
 */
#pragma once

#include <linux/types.h>

#define OTEL_SIGNATURE 0x5854435f4c45544fULL /* "OTEL_CTX" */

enum {
	OTEL_VERSION = 2,
	OTEL_VALID = 1,
	MAX_OTEL_ATTRIBUTES_BYTES = 984, /* a record should have at most 612 */
	MAX_OTEL_OFFSET = 1024 * 1024,	 /* either way */
};

/* At the start of the process context's mapping. */
struct otel_header {
	__u64 signature;
	__u32 version, payload_size;
	__u64 published_ns; /* another after each change, and 0 during one */
	__u64 payload;
};

/* After it come the attributes: the index of a key, a size, and so many bytes. */
struct otel_record {
	__u8 trace_id[16], span_id[8];
	__u8 valid, trace_flags;
	__u16 attributes_size;
};

/* Where the thread-local pointer to the record lies. */
enum otel_storage {
	OTEL_NOWHERE,
	OTEL_STATIC, /* the offset is from the thread pointer */
	/* It is from the start of a module's block, which the C library lists for each thread. */
	OTEL_IN_GLIBC_MODULE,
	OTEL_IN_MUSL_MODULE,
};

/* The words of its struct runtime_config. */
enum otel_word {
	OTEL_HEADER,
	OTEL_STORAGE,
	OTEL_OFFSET,
	OTEL_MODULE,
};

struct otel_sample {
	__u64 published_ns;
	struct otel_record record; /* zeros if the thread has none */
	__u32 unused;
};
