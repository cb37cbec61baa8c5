/* What the walk of V8's frames shares with each machine's file, v8_frames_NAME.c. */
#pragma once

#include "abi/v8.h"
#include "runtime/readers/read_walk.h"

enum {
	WORD = 8,
	MAX_MARKER = 126,
	MAX_FRAME_BYTES = 256 * KIB,
};

/* Each machine defines it. */
extern const struct v8_registers {
	unsigned function;	     /* at a call */
	unsigned position, bytecode; /* in the interpreter */
} v8_registers;

static inline uint64_t peek(const struct read_walk *walk, uint64_t address)
{
	uint64_t value = 0;
	stack_peek(walk->snapshot, address, &value);
	return value;
}

static inline bool is_generated(const struct read_walk *walk, uint64_t pc)
{
	struct code_region region = CODE_REGION_EMPTY;
	return walk->code->find(walk->code->context, pc, &region) == REGION_ANONYMOUS;
}

/* As each of V8's frames has that is no function's. */
static inline bool has_marker(const struct read_walk *walk, uint64_t fp)
{
	uint64_t marker = peek(walk, fp - V8_CONTEXT_SLOT);
	return marker && marker % 2 == 0 && marker <= MAX_MARKER;
}

/* Whether BPF found a function's frame at @fp, or close above it past some of V8's own. */
bool v8_is_identified(struct read_walk *walk, uint64_t fp);
