/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the live part of a thread's stacks, and copies it. */
#pragma once

#include "runtime/go.h"

enum {
	PIECE_BYTES = 512, /* copies start and end on a multiple of this */
	MAX_PIECES = MAX_STACK_COPY_BYTES / STACK_PAGE_BYTES + 2 * STACK_PAGE_BYTES / PIECE_BYTES,
	/* The kernel maps nothing this close below the main stack, less its random offset. */
	MAIN_STACK_REACH = 128 * 1024 * 1024,
	THREAD_STACK_REACH = 2 * MAX_STACK_COPY_BYTES,
	/* The outermost frames may lie a little above a stack's nominal top. */
	TOP_MARGIN_BYTES = 128,
};

struct stack_search {
	__u64 entry_sp;
	__u64 descriptor; /* the thread's, or 0 unless a thread library put the stack right below it
			   */
	__u64 max_bytes;
	__u64 hinted_bytes;
	__u64 hinted_own_bytes;
	struct go_thread go;
};

static __always_inline void set_extent(struct stack_extent *extent, __u64 sp, __u64 top,
				       __u64 max_bytes)
{
	extent->address = (sp - ARCH_RED_ZONE_BYTES) & -(__u64)PIECE_BYTES;
	__u64 size = (top - extent->address + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES;
	extent->size = size < max_bytes ? size : max_bytes;
}

/* Of a thread that C made, Go may know only the part around C's call. */
static __always_inline bool is_library_thread(__u64 sp, const struct stack_search *search)
{
	return search->descriptor - sp < search->max_bytes &&
	       arch_is_library_descriptor(search->descriptor);
}

static __always_inline __u64 find_top(__u64 sp, const struct stack_search *search,
				      struct sample_record *record)
{
	if (is_within(sp, record->goroutine.stack_low, record->goroutine.stack_high))
		return record->goroutine.stack_high;
	__u64 main_top = search->entry_sp + TOP_MARGIN_BYTES;
	if (is_within(sp, search->entry_sp - MAIN_STACK_REACH, main_top) &&
	    !is_within(search->descriptor, sp, main_top))
		return main_top;
	if (is_within(sp, search->go.system_low, search->go.system_high) &&
	    !is_library_thread(sp, search))
		return search->go.system_high + TOP_MARGIN_BYTES;
	if (search->descriptor - sp < search->max_bytes)
		return search->descriptor;
	record->flags |= SAMPLE_TOP_GUESSED;
	if (search->hinted_bytes)
		return sp + search->hinted_bytes;
	/* Until the daemon has looked, a thread with large frames is likelier than a coroutine. */
	return sp + (search->descriptor - sp < THREAD_STACK_REACH ? search->max_bytes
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
		top = search->descriptor - inner->address < THREAD_STACK_REACH ? search->descriptor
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

/* Go's other stack, if it holds frames of the goroutine at @sp. */
static __always_inline void find_go_switch(__u64 sp, const struct stack_search *search,
					   struct sample_record *record)
{
	enum {
		MAX_START_BYTES = 192 /* of the system stack, when no C lies on it */
	};
	const struct sample_goroutine *goroutine = &record->goroutine;
	__u64 low = goroutine->system_sp, high = goroutine->stack_high;
	if (is_within(sp, goroutine->stack_low, high)) {
		if (search->go.system_high - low <= MAX_START_BYTES)
			return;
		high = find_top(low, search, record);
	} else if (search->go.is_on_system_g) {
		low = goroutine->saved_sp;
	} else {
		/*
		 * A call into the vDSO leaves the goroutine's stack without saving its place, and a
		 * signal handler may have interrupted one.
		 */
		__u64 reach = search->max_bytes - ARCH_RED_ZONE_BYTES;
		low = high - goroutine->stack_low > reach ? high - reach : goroutine->stack_low;
	}
	if (low)
		set_extent(&record->stacks[STACK_LEFT], low, high, search->max_bytes);
}

/* Nothing tells where a thread left its own stack for another, so the top of it is copied. */
static __always_inline void find_own_stack(struct task_struct *task,
					   const struct stack_search *search,
					   struct sample_record *record)
{
	__u64 top =
		task->pid == task->tgid ? search->entry_sp + TOP_MARGIN_BYTES : search->descriptor;
	__u64 size = search->hinted_own_bytes & -(__u64)PIECE_BYTES;
	struct stack_extent *own = &record->stacks[STACK_LEFT];
	if (!top)
		return;
	own->size = size < search->max_bytes ? size : search->max_bytes;
	own->address = ((top + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES) - own->size;
	record->flags |= SAMPLE_OFF_OWN_STACK;
}

/* Fills in the record's extents and goroutine. */
static __always_inline void find_stacks(struct task_struct *task, struct stack_search *search,
					struct sample_record *record)
{
	__u64 sp = arch_sp(record->registers);
	bool is_32_bit = record->flags & SAMPLE_32_BIT;
	__u64 thread_pointer = arch_thread_pointer(task, is_32_bit);
	/* The child of a fork runs on the stack of the thread that forked. */
	if (task->pid != task->tgid || (task->flags & PF_FORKNOEXEC))
		search->descriptor = arch_thread_descriptor(thread_pointer);
	if (!is_32_bit)
		find_go_stacks(record->registers, thread_pointer, &search->go, &record->goroutine);

	__u64 top = task->sas_ss_sp + task->sas_ss_size, interrupted_sp = 0;
	if (is_within(sp, task->sas_ss_sp, top))
		interrupted_sp = arch_interrupted_sp(top);
	else
		top = find_top(sp, search, record);
	set_extent(&record->stacks[STACK_INNER], sp, top, search->max_bytes);

	if (interrupted_sp)
		set_extent(&record->stacks[STACK_OUTER], interrupted_sp,
			   find_top(interrupted_sp, search, record), search->max_bytes);
	else
		leave_out_middle(search, top, record);

	if (record->goroutine.stack_high)
		find_go_switch(interrupted_sp ?: sp, search, record);
	else if (record->flags & SAMPLE_TOP_GUESSED)
		find_own_stack(task, search, record);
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
		__u32 position = shift + (__u32)address;
		long err;
		if (address % STACK_PAGE_BYTES == 0 && end - address >= STACK_PAGE_BYTES) {
			void *piece = bpf_dynptr_data(output, position, STACK_PAGE_BYTES);
			if (!piece)
				return;
			err = read_task_memory(task, is_other, piece, STACK_PAGE_BYTES, address);
			address += STACK_PAGE_BYTES;
		} else {
			void *piece = bpf_dynptr_data(output, position, PIECE_BYTES);
			if (!piece)
				return;
			err = read_task_memory(task, is_other, piece, PIECE_BYTES, address);
			address += PIECE_BYTES;
		}
		__u64 word = page / 64;
		barrier_var(word);
		if (err && word < N_HOLE_WORDS)
			extent->holes[word] |= 1ULL << (page % 64);
	}
}
