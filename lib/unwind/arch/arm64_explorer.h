/* Follows the paths from an address to a return. */
#pragma once

#include "unwind/arch/arm64_path.h"

enum {
	STEP = ARM64_INSTRUCTION_BYTES,
	MAX_TARGETS = 256,
	MAX_WAITING = 24,
};

enum arm64_outcome {
	GOES_ON,
	ENDS,
	RETURNS, /* or makes a tail call */
	JUMPS,	 /* to an address in a register, maybe a case of its own */
	EXITS,
};

struct arm64_explorer {
	struct arm64_code code;
	uint64_t targets[MAX_TARGETS];
	size_t n_targets;
	struct arm64_path waiting[MAX_WAITING];
	size_t n_waiting;
};

void arm64_explorer_begin(struct arm64_explorer *explorer, const struct code_region *region);

/* At a conditional branch it goes straight on, and sets the other path aside. */
enum arm64_outcome arm64_explorer_step(struct arm64_explorer *explorer, struct arm64_path *path);

/* For where @path began. */
struct rule arm64_rule_at_return(const struct arm64_path *path);

/* How many words below @top, an offset from @base, @value had been saved. */
uint8_t arm64_slot_of(struct arm64_value value, unsigned base, int64_t top);
