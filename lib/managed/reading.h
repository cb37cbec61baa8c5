/* All that a reader does for one process, without its system calls. */
#pragma once

#include "base/reader.h"
#include "managed/memory.h"

enum {
	MAX_LIBRARIES = 4096
};

struct reading_source {
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	/*
	 * The first address of each loaded ELF file in turn, and then 0, after which it begins
	 * again. It must be the kernel's word, or any data could pose as a runtime.
	 */
	uint64_t (*next_library)(void *context);
	void *context;
	/* Likewise for the mappings that are named as OpenTelemetry's process context. */
	uint64_t (*next_otel_context)(void *context);
};

struct reading;

/* This takes all the memory that will be needed. Release it with free(). */
struct reading *reading_new(const struct reading_source *source);

/* Answers one message into @reply, which has MAX_REPLY_BYTES. Returns the size, or 0 for nonsense.
 */
size_t reading_answer(struct reading *reading, struct reader message, uint8_t *reply);
