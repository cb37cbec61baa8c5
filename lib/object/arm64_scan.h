/*
 * Goes through arm64's instructions in the order of their addresses, and follows no jump. An
 * address takes several of them to make, so it keeps what they have put in each register.
 */
#pragma once

#include "base/reader.h"
#include "object/arm64_instruction.h"

/* The sum of its parts. Zeroed, it is unknown. */
struct arm64_sum {
	bool is_known;
	bool has_thread_pointer;
	uint64_t slot; /* the address of a word that is added, or 0 */
	uint64_t number;
};

struct arm64_scan {
	struct reader code;
	uint64_t start;
	uint64_t address; /* of @now */
	uint32_t now;
	struct arm64_sum registers[32]; /* before @now */
};

/* @code, which is borrowed, lies at @start. */
static inline struct arm64_scan arm64_scan_over(struct reader code, uint64_t start)
{
	return (struct arm64_scan){ .code = code, .start = start, .now = ARM64_NOP };
}

/* Goes to the next instruction, or returns false at the end. */
bool arm64_scan_advance(struct arm64_scan *scan);

/* Whether the instruction loads one integer of @size bytes, 4 or 8, and from where. */
bool arm64_scan_loads(const struct arm64_scan *scan, unsigned size, struct arm64_sum *ret);

static inline bool arm64_is_number(struct arm64_sum sum)
{
	return sum.is_known && !sum.has_thread_pointer && !sum.slot;
}
