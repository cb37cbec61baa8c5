/* A thread at one moment: its registers, and copies of its stacks. */
#pragma once

#include <string.h>

#include "base/reader.h"
#include "unwind/arch.h"

enum {
	N_SNAPSHOT_STACKS = 3,
	HOLE_BYTES = 4096,
	SNAPSHOT_CODE_BYTES = 48,
};

struct stack_copy {
	uint64_t address;
	uint64_t size;
	const uint8_t *bytes;
	const uint64_t *holes; /* a bit for each unreadable page, from that of @address; or NULL */
};

struct snapshot {
	const struct architecture *architecture;
	uint32_t pid;
	uint64_t registers[MAX_REGISTERS];
	uint64_t signature_mask; /* the bits that sign a return address, and are no part of it */
	struct stack_copy stacks[N_SNAPSHOT_STACKS]; /* the first holds the stack pointer */
	uint64_t entry_sp;			     /* with which the program began */
	uint64_t fiber_sp; /* if this is a runtime's fiber, its stack began there; or 0 */
	uint8_t code[SNAPSHOT_CODE_BYTES]; /* at the program counter, or zeros */
	bool in_system_call; /* so the program counter is past the instruction at work */
	bool is_newborn;     /* in the kernel, as the child of a clone */
	/* For steppers: the section of @record that is of @kind, which may be empty. Or NULL. */
	struct reader (*find_section)(const void *record, unsigned kind);
	const void *record;
};

/* Why a walk ended. */
enum unwind_stop {
	UNWIND_COMPLETE,    /* reached the outermost frame */
	UNWIND_STACK_SHORT, /* needed bytes beyond the copy */
	UNWIND_NO_RULE,	    /* no table covers the address, and no guess was borne out */
	UNWIND_NO_MAPPING,  /* the address is in no known mapping */
	UNWIND_NO_FILE,	    /* its file could not be read */
	UNWIND_UNREADABLE,  /* that page of the stack was not in memory */
	UNWIND_TOO_DEEP,
	UNWIND_BAD_RULE, /* a rule needed a lost register, or led nowhere */
	UNWIND_FROZEN,	 /* a virtual thread's outer frames are in the heap */
	UNWIND_UNREAD,	 /* a runtime's code could not be read in time */
	N_UNWIND_STOPS,
};
