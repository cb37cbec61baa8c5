/*
 * A reader's reply about a Go process, which is asked no questions. After the struct answers_head
 * come a struct parked_head, and then each distinct stack with its words and its labels.
 */
#pragma once

#include "arch/arch.h"
#include "managed/protocol.h"

enum {
	MAX_GOROUTINES = 1 << 22,    /* a longer list is not believed */
	MAX_CHOSEN_GOROUTINES = 128, /* in one look */
	MAX_PARKED_WORDS = 120,
	/* Words count from this far below the stack pointer. The first stands for a link register.
	 */
	PARKED_LINK_BYTES = ARCH_HAS_LINK_REGISTER ? 16 : 0,
};

struct parked_head {
	uint64_t text_start;   /* in the process */
	uint32_t n_goroutines; /* with those that run, and those that have ended */
	uint32_t n_chosen;     /* each of which stands for as many as the others */
};

enum parked_state {
	PARKED_WAITING,
	PARKED_LONG, /* since before the question's @long_ago_ns */
	PARKED_RUNNABLE,
};

/* Code addresses count from the text's start, and are within it. */
struct parked_stack {
	uint8_t count; /* of the chosen goroutines */
	uint8_t state; /* enum parked_state */
	uint16_t n_words;
	uint32_t pc;
	uint32_t labels_size; /* they are a key and a value in turn, each with its NUL */
};

/* Where a return address may be. Only the pclntab can tell which of these are. In rising order. */
struct parked_word {
	uint32_t offset;
	uint32_t address;
};

_Static_assert(MAX_CHOSEN_GOROUTINES <= UINT8_MAX, "a count has one byte");

#define MAX_PARKED_BYTES \
	(sizeof(struct parked_stack) + MAX_PARKED_WORDS * sizeof(struct parked_word))
#define ALL_PARKED_BYTES \
	(MAX_REPLY_BYTES - sizeof(struct answers_head) - sizeof(struct parked_head))

_Static_assert(MAX_PARKED_BYTES <= ALL_PARKED_BYTES / MAX_CHOSEN_GOROUTINES,
	       "every stack has room, and labels get what the stacks leave");
