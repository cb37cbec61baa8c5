/* Unwinds Go by its own table, across its switches of stack. */
#pragma once

#include "unwind/stepper.h"

extern const struct stepper go_stepper;

struct unwind_table;

/* Where the binary of @table keeps its list of goroutines, in its own addresses; or 0. */
uint64_t go_goroutine_list(const struct unwind_table *table);

enum {
	MAX_G_LOAD_BYTES = 16
};

struct go_load {
	uint64_t address;
	unsigned n_words;
};

/* How Go lays out its frames on one machine: see object/machine.h. */
struct go_frame_shape {
	const char *entry_points[2];

	/* For @function, where its table gives @sp_offset. RULE_NONE leaves it to the instructions.
	 */
	struct rule (*rule)(const char *function, int sp_offset);

	/*
	 * If @code begins by loading g from a place that was fixed at link time, how far that is
	 * from the thread pointer; or else 0. Only the code says, once it has been stripped. May be
	 * NULL.
	 */
	uint64_t (*find_g_load)(struct reader code);

	/* The variable that @code, at @address, begins by loading; or zeros. May be NULL. */
	struct go_load (*find_variable_load)(struct reader code, uint64_t address);

	/* In cgocallback's frame on the system stack: where that stack had been left before. */
	uint8_t old_system_sp_offset;

	/* What a signal handler pushes to fake a call, where that must save a link register. */
	uint8_t injected_bytes;
};
