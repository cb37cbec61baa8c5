#include "pipeline/stack_hints.h"

#define MIN_HINT_BYTES (8 * KIB)

/* How far below the top of the thread's own stack @walk reached, after leaving another. */
static uint64_t own_stack_depth(const struct sample_record *record,
				const struct unwind_result *walk)
{
	if (!(record->flags & SAMPLE_OFF_OWN_STACK))
		return 0;
	const struct stack_extent *own = &record->stacks[STACK_LEFT];
	const struct stack_extent *inner = &record->stacks[STACK_INNER];
	for (size_t i = 0; i <= walk->n_frames; i++) {
		uint64_t address = i < walk->n_frames ? walk->frames[i].sp : walk->missed_address;
		uint64_t depth = own->address + own->size - address;
		if (depth <= MAX_STACK_COPY_BYTES && address - inner->address > inner->size)
			return depth;
	}
	return 0;
}

void stack_hints_update(struct stack_hints *hints, const struct sample_record *record,
			const struct unwind_result *user)
{
	struct stack_hint *hint = &hints->shared[record->task.pid % N_STACK_HINTS];
	uint64_t copied = MAX(record->stacks[STACK_INNER].size, record->stacks[STACK_OUTER].size);
	uint64_t used = user->stack_bytes_used;
	if ((record->flags & SAMPLE_MIDDLE_LEFT_OUT) && user->n_frames &&
	    user->frames[user->n_frames - 1].sp - record->stacks[STACK_OUTER].address <
		    record->stacks[STACK_OUTER].size)
		used = MAX_STACK_COPY_BYTES;
	uint64_t own_depth = own_stack_depth(record, user);
	uint64_t wanted = user->wants_more_stack && !own_depth ? 4 * copied : 2 * used;
	uint32_t *need = &hints->needs[record->task.pid % N_STACK_HINTS];
	bool is_new = hint->pid != record->task.pid;
	/* Its first stacks are seldom its deepest, and its deep ones may be rare, so both fall
	 * slowly. */
	uint64_t old = is_new ? UNHINTED_STACK_BYTES : hint->bytes - hint->bytes / 128;
	*need = MIN(MAX(wanted, is_new ? 0 : *need - *need / 8192), MAX_STACK_COPY_BYTES);
	hint->bytes = MAX(MAX(*need, old), MIN_HINT_BYTES);
	uint64_t old_own = is_new ? UNHINTED_STACK_BYTES : hint->own_bytes - hint->own_bytes / 256;
	hint->own_bytes = MAX(old_own, 2 * own_depth);
	hint->pid = record->task.pid;
}
