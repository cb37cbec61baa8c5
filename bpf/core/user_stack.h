/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the live part of a thread's stacks, and copies it. */
#pragma once

#include "core/channel.h"
#include "core/user_memory.h"

enum {
	PIECE_BYTES = 512, /* copies start and end on a multiple of this */
	MAX_PIECES = MAX_STACK_COPY_BYTES / STACK_PAGE_BYTES + 2 * STACK_PAGE_BYTES / PIECE_BYTES,
	/* The kernel maps nothing this close below the main stack, less its random offset. */
	MAIN_STACK_REACH = 128 * 1024 * 1024,
	THREAD_STACK_REACH = 2 * MAX_STACK_COPY_BYTES,
	/* The outermost frames may lie a little above a stack's nominal top. */
	TOP_MARGIN_BYTES = 128,
};

/* A stack that a runtime knows of, or zeros. */
struct known_stack {
	__u64 low, high;
	__u64 left_at; /* where its frames begin while the thread is on the other, or 0 for none */
};

struct stack_search {
	__u64 entry_sp;
	__u64 thread_pointer; /* or 0, unless a thread library put the stack below it */
	__u64 max_bytes;
	struct known_stack coroutine; /* the one that the thread is working for */
	struct known_stack system;
	struct known_stack array; /* an interpreter's own stack, which may lie within a frame */
};

/* Few samples need it, and the others are spared the cache miss. */
static __always_inline struct stack_hint find_hint(const struct sample_record *record)
{
	struct sampler_control *control = first_value(&controls);
	__u32 pid = record->task.pid;
	if (control && control->hints[pid % N_STACK_HINTS].pid == pid)
		return control->hints[pid % N_STACK_HINTS];
	return (struct stack_hint){ .own_bytes = UNHINTED_STACK_BYTES };
}

static __always_inline void set_extent(struct stack_extent *extent, __u64 sp, __u64 top,
				       __u64 max_bytes)
{
	extent->address = (sp - ARCH_RED_ZONE_BYTES) & -(__u64)PIECE_BYTES;
	__u64 size = (top - extent->address + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES;
	extent->size = size < max_bytes ? size : max_bytes;
}

/* Of a thread that C made, a runtime may know only the part around C's call. */
static __always_inline bool is_library_thread(struct target target, __u64 sp,
					      const struct stack_search *search)
{
	return search->thread_pointer - sp < search->max_bytes &&
	       arch_is_library_thread(target, search->thread_pointer);
}

static __always_inline __u64 find_top(struct target target, __u64 sp,
				      const struct stack_search *search,
				      struct sample_record *record)
{
	if (is_within(sp, search->coroutine.low, search->coroutine.high))
		return search->coroutine.high;
	__u64 main_top = search->entry_sp + TOP_MARGIN_BYTES;
	if (is_within(sp, search->entry_sp - MAIN_STACK_REACH, main_top) &&
	    !is_within(search->thread_pointer, sp, main_top))
		return main_top;
	if (is_within(sp, search->system.low, search->system.high) &&
	    !is_library_thread(target, sp, search))
		return search->system.high + TOP_MARGIN_BYTES;
	if (search->thread_pointer - sp < search->max_bytes)
		return search->thread_pointer;
	record->flags |= SAMPLE_TOP_GUESSED;
	__u64 hinted_bytes = find_hint(record).bytes;
	if (hinted_bytes)
		return sp + hinted_bytes;
	/* Until the daemon has looked, a thread with large frames is likelier than a coroutine. */
	return sp + (search->thread_pointer - sp < THREAD_STACK_REACH ? search->max_bytes
								      : UNHINTED_STACK_BYTES);
}

/*
 * A stack is often too large for one huge frame near its root, as in rustc or under a main() with
 * an array. Unwinding needs nothing from within a frame, so a part of the copy goes to the far end.
 */
static __always_inline void leave_out_middle(const struct stack_search *search, __u64 top,
					     struct sample_record *record)
{
	struct stack_extent *inner = &record->stacks[STACK_INNER];
	if (record->flags & SAMPLE_TOP_GUESSED)
		top = search->thread_pointer - inner->address < THREAD_STACK_REACH
			      ? search->thread_pointer
			      : 0;
	if (inner->size < search->max_bytes || top <= inner->address + inner->size)
		return;
	__u64 outer_bytes = search->max_bytes / 4 & -(__u64)PIECE_BYTES;
	inner->size -= outer_bytes;
	record->stacks[STACK_OUTER].address =
		((top + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES) - outer_bytes;
	record->stacks[STACK_OUTER].size = outer_bytes;
	record->flags |= SAMPLE_MIDDLE_LEFT_OUT;
}

/* If the thread's stack holds that array, the parts on either side of it are all that is needed. */
static __always_inline void leave_out_array(const struct stack_search *search,
					    struct sample_record *record)
{
	__u64 sp = arch_sp(record->registers);
	if (search->array.low - sp >= search->max_bytes ||
	    search->thread_pointer - search->array.high >= search->max_bytes)
		return;
	set_extent(&record->stacks[STACK_INNER], sp, search->array.low, search->max_bytes);
	set_extent(&record->stacks[STACK_LEFT], search->array.high, search->thread_pointer,
		   search->max_bytes);
	record->stacks[STACK_OUTER].size = 0;
	record->flags &= ~(SAMPLE_TOP_GUESSED | SAMPLE_MIDDLE_LEFT_OUT | SAMPLE_OFF_OWN_STACK);
}

/* Of a runtime's two stacks, the one that @sp is not on. */
static __always_inline void find_left_stack(struct target target, __u64 sp,
					    const struct stack_search *search,
					    struct sample_record *record)
{
	bool is_on_coroutine = is_within(sp, search->coroutine.low, search->coroutine.high);
	__u64 low = is_on_coroutine ? search->system.left_at : search->coroutine.left_at;
	if (low)
		set_extent(&record->stacks[STACK_LEFT], low,
			   is_on_coroutine ? find_top(target, low, search, record)
					   : search->coroutine.high,
			   search->max_bytes);
}

/* Nothing tells where a thread left its own stack for another, so the top of it is copied. */
static __always_inline void find_own_stack(struct task_struct *task,
					   const struct stack_search *search,
					   struct sample_record *record)
{
	__u64 top = task->pid == task->tgid ? search->entry_sp + TOP_MARGIN_BYTES
					    : search->thread_pointer;
	__u64 size = find_hint(record).own_bytes & -(__u64)PIECE_BYTES;
	struct stack_extent *own = &record->stacks[STACK_LEFT];
	if (!top)
		return;
	own->size = size < search->max_bytes ? size : search->max_bytes;
	own->address = ((top + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES) - own->size;
	record->flags |= SAMPLE_OFF_OWN_STACK;
}

/* Fills in the record's extents, for the running @task. */
static __always_inline void find_stacks(struct task_struct *task, const struct stack_search *search,
					struct sample_record *record)
{
	const struct target target = RUNNING_TASK;
	__u64 sp = arch_sp(record->registers);
	__u64 top = task->sas_ss_sp + task->sas_ss_size, interrupted_sp = 0;
	if (is_within(sp, task->sas_ss_sp, top))
		interrupted_sp = arch_interrupted_sp(target, top, record->flags & SAMPLE_32_BIT);
	else
		top = find_top(target, sp, search, record);
	set_extent(&record->stacks[STACK_INNER], sp, top, search->max_bytes);

	if (interrupted_sp)
		set_extent(&record->stacks[STACK_OUTER], interrupted_sp,
			   find_top(target, interrupted_sp, search, record), search->max_bytes);
	else
		leave_out_middle(search, top, record);

	if (search->coroutine.high)
		find_left_stack(target, interrupted_sp ?: sp, search, record);
	else if (record->flags & SAMPLE_TOP_GUESSED)
		find_own_stack(task, search, record);
	leave_out_array(search, record);
}

/* @size is a constant, as bpf_dynptr_data() needs. */
static __always_inline long copy_bytes(struct task_struct *task, bool is_other,
				       struct bpf_dynptr *output, __u32 position, __u64 *address,
				       __u32 size)
{
	void *piece = bpf_dynptr_data(output, position, size);
	long err = piece ? read_task_memory(task, is_other, piece, size, *address) : -1;
	*address += size;
	return err;
}

/* As much as one read can take. */
static __always_inline long copy_piece(struct task_struct *task, bool is_other,
				       struct bpf_dynptr *output, __u32 position, __u64 *address,
				       __u64 end)
{
	__u64 size = STACK_PAGE_BYTES - *address % STACK_PAGE_BYTES;
	size = size < end - *address ? size : end - *address;
	if (size >= STACK_PAGE_BYTES)
		return copy_bytes(task, is_other, output, position, address, STACK_PAGE_BYTES);
	if (size >= 3 * PIECE_BYTES)
		return copy_bytes(task, is_other, output, position, address, 3 * PIECE_BYTES);
	return copy_bytes(task, is_other, output, position, address, PIECE_BYTES);
}

/* No piece crosses a page, because a read that touches an absent page is zeroed whole. */
static __always_inline void copy_stack(struct task_struct *task, bool is_other,
				       struct bpf_dynptr *output, __u32 offset,
				       struct stack_extent *extent)
{
	__u64 address = extent->address, end = address + extent->size;
	__u64 first_page = address / STACK_PAGE_BYTES;
	/* In 32 bits, which wrap. A loop that reads @extent is laid out so that Linux 6.1 refuses
	 * it. */
	__u32 shift = offset - address;
	for (int i = 0; i < MAX_PIECES && address < end; i++) {
		__u64 page = address / STACK_PAGE_BYTES - first_page;
		long err =
			copy_piece(task, is_other, output, shift + (__u32)address, &address, end);
		__u64 word = page / 64;
		barrier_var(word);
		if (err && word < N_HOLE_WORDS)
			extent->holes[word] |= 1ULL << (page % 64);
	}
}
