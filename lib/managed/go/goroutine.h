/* One goroutine of a 64-bit program, read while that runs. */
#pragma once

#include "abi/go_labels.h"
#include "managed/go/protocol.h"
#include "managed/memory.h"

#define MAX_PARKED_STACK_BYTES (32 * KIB)

struct go_program {
	struct memory *memory;
	uint64_t text_start, text_size;
	size_t tail_word; /* where the part of g begins that releases move; 0 until it is known */
	uint64_t stack[MAX_PARKED_STACK_BYTES / sizeof(uint64_t)];
};

struct parked_goroutine {
	struct parked_stack stack;
	struct parked_word words[MAX_PARKED_WORDS];
	char labels[MAX_GO_LABELS * sizeof(struct thread_label)];
};

/* Sets @program's tail word, if the goroutine at @address has a layout that is known. */
bool goroutine_find_layout(struct go_program *program, uint64_t address);

/* False unless it is parked or runnable, and kept still while it was read. */
bool goroutine_read(struct go_program *program, uint64_t address, int64_t long_ago_ns,
		    struct parked_goroutine *ret);
