/* The registers of one frame during a walk, and the reading of the stack that recovers them. */
#pragma once

#include "unwind/snapshot.h"

struct stack_reader {
	const struct snapshot *snapshot;
	uint64_t bytes_used;	  /* the furthest that a read went into a copy */
	uint64_t missed_address;  /* of the first read that no copy could serve, or 0 */
	enum unwind_stop failure; /* of the last step that failed */
};

struct frame_state {
	uint64_t pc;
	uint64_t sp;
	bool is_return;	   /* @pc is a return address, so the instruction at work lies before it */
	bool has_vague_sp; /* the true one may be higher, since only a frame pointer led here */
	uint64_t known;
	uint64_t on_stack; /* @values holds where these were saved: most are never needed */
	uint64_t values[MAX_REGISTERS];
};

static inline uint64_t register_bit(unsigned number)
{
	return 1ULL << number;
}

/* Makes @frame a caller of which nothing else is known. Searches do it often, so @values stay. */
static inline void frame_set_caller(struct frame_state *frame, uint64_t pc, uint64_t sp)
{
	frame->pc = pc;
	frame->sp = sp;
	frame->is_return = true;
	frame->has_vague_sp = false;
	frame->known = frame->on_stack = 0;
}

/* Guesses are tried on copies. This spares them the registers that only other machines have. */
static inline void frame_copy(struct frame_state *to, const struct frame_state *from,
			      const struct snapshot *snapshot)
{
	memcpy(to, from,
	       offsetof(struct frame_state, values) +
		       snapshot->architecture->n_registers * sizeof(*from->values));
}

static inline bool step_fails(struct stack_reader *stack, enum unwind_stop failure)
{
	stack->failure = failure;
	return false;
}

static inline bool is_hole(const struct stack_copy *copy, uint64_t address)
{
	uint64_t page = address / HOLE_BYTES - copy->address / HOLE_BYTES;
	return copy->holes && (copy->holes[page / 64] >> (page % 64) & 1);
}

static inline bool stack_read(struct stack_reader *stack, uint64_t address, uint64_t *ret)
{
	size_t size = stack->snapshot->architecture->word_size;
	for (size_t i = 0; i < N_SNAPSHOT_STACKS; i++) {
		const struct stack_copy *copy = &stack->snapshot->stacks[i];
		uint64_t offset = address - copy->address;
		if (UNLIKELY(offset >= copy->size || copy->size - offset < size))
			continue;
		uint64_t wide = 0;
		uint32_t narrow = 0;
		if (LIKELY(size == sizeof(wide)))
			memcpy(&wide, copy->bytes + offset, sizeof(wide));
		else
			memcpy(&narrow, copy->bytes + offset, sizeof(narrow));
		/* A hole reads as zeros. */
		if (UNLIKELY(!(wide | narrow)) && is_hole(copy, address))
			return step_fails(stack, UNWIND_UNREADABLE);
		stack->bytes_used = MAX(stack->bytes_used, offset + size);
		*ret = wide | narrow;
		return true;
	}
	stack->missed_address = stack->missed_address ?: address;
	return step_fails(stack, UNWIND_STACK_SHORT);
}

/* For a word that the walk may not need. */
static inline bool stack_peek(const struct snapshot *snapshot, uint64_t address, uint64_t *ret)
{
	return stack_read(&(struct stack_reader){ .snapshot = snapshot }, address, ret);
}

static inline bool in_one_copy(const struct snapshot *snapshot, uint64_t first, uint64_t second)
{
	for (size_t i = 0; i < N_SNAPSHOT_STACKS; i++) {
		const struct stack_copy *copy = &snapshot->stacks[i];
		if (first - copy->address < copy->size && second - copy->address < copy->size)
			return true;
	}
	return false;
}

static inline bool frame_register(const struct frame_state *frame, struct stack_reader *stack,
				  unsigned number, uint64_t *ret)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	if (number == architecture->sp || number == architecture->pc) {
		*ret = number == architecture->sp ? frame->sp : frame->pc;
		return true;
	}
	if (number >= architecture->n_registers || !(frame->known >> number & 1))
		return step_fails(stack, UNWIND_BAD_RULE);
	if (frame->on_stack >> number & 1)
		return stack_read(stack, frame->values[number], ret);
	*ret = frame->values[number];
	return true;
}

static inline void frame_set_value(struct frame_state *frame, unsigned number, uint64_t value)
{
	frame->values[number] = value;
	frame->known |= register_bit(number);
	frame->on_stack &= ~register_bit(number);
}

static inline void frame_set_saved(struct frame_state *frame, unsigned number, uint64_t address)
{
	frame->values[number] = address;
	frame->known |= register_bit(number);
	frame->on_stack |= register_bit(number);
}
