/*
 * Runs x86 code forward on paper, following the values that are only moved or offset. Of other
 * instructions it needs to know little: code leaves alone what it is going to restore.
 */
#pragma once

#include "unwind/table.h"

enum {
	MAX_INSTRUCTIONS = 4096,
	MAX_PATHS = 32,
	MAX_TARGETS = 256,
	MAX_STORES = 32,
	WINDOW_SIZE = 1024,
	N_MACHINE_REGISTERS = 16,
	AX = 0,
	SP = 4,
	FP = 5,
};

enum {
	ANCHOR_UNKNOWN,
	FIRST_REGISTER_ANCHOR, /* what each register held at the start */
	ANCHOR_SP = FIRST_REGISTER_ANCHOR + SP,
	FIRST_MADE_ANCHOR = FIRST_REGISTER_ANCHOR + N_MACHINE_REGISTERS,
};

struct value {
	uint16_t anchor;
	int32_t offset;
};

struct store {
	struct value address, value;
};

struct path {
	uint64_t address;
	struct value registers[N_MACHINE_REGISTERS];
	struct value last_call_sp; /* a return from no higher has fallen into the next function */
	struct store stores[MAX_STORES]; /* the first ones, since a prologue's matter most */
	uint8_t n_stores;
	bool has_branched;
	bool has_called;
	bool after_call;
	bool after_release; /* the last change to the stack pointer gave stack back */
};

enum outcome {
	GOES_ON,
	DEAD_END,
	RETURNS,
	SWITCHES, /* to an address that is not the caller's, as longjmp does */
	HALTS,
};

struct explorer {
	const struct code_region *region;
	int word_size;
	bool takes_forward_branches;
	struct path waiting[MAX_PATHS];
	size_t n_waiting;
	struct path first_case; /* the last resort, if it has an address */
	uint64_t targets[MAX_TARGETS];
	size_t n_targets;
	/* For each anchor that an instruction made: where it was loaded from, if it was. */
	struct value sources[MAX_INSTRUCTIONS];
	size_t n_sources;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_address;
	size_t window_size;
};

static inline bool is_same(struct value one, struct value other)
{
	return one.anchor && one.anchor == other.anchor && one.offset == other.offset;
}

static inline struct value at_start(unsigned number)
{
	return (struct value){ FIRST_REGISTER_ANCHOR + number, 0 };
}

/* The address that @value, less its offset, was loaded from. */
static inline struct value source_of(const struct explorer *explorer, struct value value)
{
	return value.anchor >= FIRST_MADE_ANCHOR
		       ? explorer->sources[value.anchor - FIRST_MADE_ANCHOR]
		       : (struct value){ 0 };
}

static inline struct value value_in(const struct path *path, unsigned number, int64_t plus)
{
	struct value value =
		number < N_MACHINE_REGISTERS ? path->registers[number] : (struct value){ 0 };
	return __builtin_add_overflow(value.offset, plus, &value.offset) ? (struct value){ 0 }
									 : value;
}

/* The instruction set's number of the architecture's preserved register at @index. */
static inline unsigned preserved_register(const struct explorer *explorer, size_t index)
{
	static const uint8_t numbers[2][N_RULE_SLOTS] = { { FP, 3, 6, 7 },
							  { FP, 3, 12, 13, 14, 15 } };
	return numbers[explorer->word_size == 8][index];
}

/* Starts @path at @address, of the file's own. With @is_return, a call has just returned there. */
void explorer_begin(struct explorer *explorer, struct path *path, const struct code_region *region,
		    uint64_t address, bool is_return);

/* Runs one instruction. The branches that are not taken wait in @explorer. */
enum outcome explorer_step(struct explorer *explorer, struct path *path);

/* Whether the stack pointer comes from what a caller gave, and not from a frame of this stack. */
bool explorer_has_switched(const struct explorer *explorer, const struct path *path);
