/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the live part of a thread's stacks, and copies it. */
#pragma once

#include "kernel_types.h"
#include "record.h"

enum {
	RED_ZONE_BYTES = 128,
	PIECE_BYTES = 512, /* copies start and end on a multiple of this */
	MAX_PIECES = MAX_STACK_COPY_BYTES / STACK_PAGE_BYTES + 2 * STACK_PAGE_BYTES / PIECE_BYTES,
	/* The kernel maps nothing this close below the main stack. */
	MAIN_STACK_REACH = 128 * 1024 * 1024,
	THREAD_STACK_REACH = 2 * MAX_STACK_COPY_BYTES,
	/* The outermost frames may lie a little above a stack's nominal top. */
	TOP_MARGIN_BYTES = 128,
};

/* The start of Go's runtime.g, which is the same in every release. */
struct go_g {
	__u64 stack_low;
	__u64 stack_high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp;
	__u64 saved_pc;
	__u64 saved_g;
};

/* Go's m.curg moves between releases, within these words of an m. */
enum {
	GO_FIRST_CURG_WORD = 22,
	GO_N_CURG_WORDS = 4,
};

struct stack_search {
	__u64 entry_sp;
	__u64 thread_pointer; /* 0 unless a thread library put the stack right below it */
	__u64 max_bytes;
	__u64 hinted_bytes;
	__u64 go_system_low;
	__u64 go_system_high;
	__u64 go_resume_sp; /* where the goroutine's live stack starts while another is in use */
};

/* Only a program that may sleep can read a task that @is_other than the running one. */
static __always_inline long read_task_memory(struct task_struct *task, bool is_other, void *bytes,
					     __u32 size, __u64 address)
{
	return is_other ? bpf_copy_from_user_task(bytes, size, (void *)address, task, 0)
			: bpf_probe_read_user(bytes, size, (void *)address);
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 value;
	bpf_probe_read_user(&value, sizeof(value), (void *)address);
	return value;
}

static __always_inline bool is_within(__u64 address, __u64 low, __u64 high)
{
	return address - low < high - low;
}

/* Most words are no pointer at all, and a read that faults is slow. */
static __always_inline bool is_pointer(__u64 address)
{
	return is_within(address, 1 << 16, 1ULL << 47) && address % 8 == 0;
}

static __always_inline bool read_g(__u64 address, struct go_g *g)
{
	return is_pointer(address) && bpf_probe_read_user(g, sizeof(*g), (void *)address) == 0;
}

static __always_inline bool has_stack(const struct go_g *g)
{
	return g->stack_low < g->stack_high && g->stack_high - g->stack_low <= 1ULL << 31;
}

/* The lowest stack pointer from which one copy reaches the top of @g's stack. */
static __always_inline __u64 deepest_copied(const struct go_g *g, const struct stack_search *search)
{
	__u64 reach = search->max_bytes - RED_ZONE_BYTES;
	return g->stack_high - g->stack_low > reach ? g->stack_high - reach : g->stack_low;
}

/* Any word may be offered as @address: it is believed only if the g and its m point at each other.
 */
static __always_inline void find_go_stacks(__u64 address, struct stack_search *search,
					   struct sample_goroutine *goroutine)
{
	struct go_g g;
	if (!read_g(address, &g) || !has_stack(&g) || !g.m)
		return;
	__u64 m = g.m, system_g = user_word(m);
	if (!read_g(system_g, &g) || !has_stack(&g) || g.m != m)
		return;
	search->go_system_low = g.stack_low;
	search->go_system_high = g.stack_high;

	for (int i = 0; i < GO_N_CURG_WORDS; i++) {
		__u64 current = user_word(m + 8 * (GO_FIRST_CURG_WORD + i));
		if (!read_g(current, &g) || g.m != m || g.saved_g != current)
			continue;
		/* When Go moves a stack, it stores the new low end while the rest is still old. */
		if (!has_stack(&g) || is_within(search->go_system_low, g.stack_low, g.stack_high))
			g.stack_low = g.saved_sp;
		*goroutine = (struct sample_goroutine){ g.stack_low, g.stack_high, g.saved_sp,
							g.saved_pc };
		/*
		 * A call into the vDSO leaves the goroutine's stack without saving its place, and a
		 * signal handler may have interrupted one.
		 */
		search->go_resume_sp =
			address == system_g ? g.saved_sp : deepest_copied(&g, search);
		return;
	}
}

static __always_inline void set_extent(struct stack_extent *extent, __u64 sp, __u64 top,
				       __u64 max_bytes)
{
	extent->address = (sp - RED_ZONE_BYTES) & -(__u64)PIECE_BYTES;
	__u64 size = (top - extent->address + PIECE_BYTES - 1) & -(__u64)PIECE_BYTES;
	extent->size = size < max_bytes ? size : max_bytes;
}

static __always_inline __u64 find_top(__u64 sp, const struct stack_search *search,
				      struct sample_record *record)
{
	if (is_within(sp, record->goroutine.stack_low, record->goroutine.stack_high))
		return record->goroutine.stack_high;
	if (is_within(sp, search->entry_sp - MAIN_STACK_REACH, search->entry_sp + TOP_MARGIN_BYTES))
		return search->entry_sp + TOP_MARGIN_BYTES;
	if (is_within(sp, search->go_system_low, search->go_system_high))
		return search->go_system_high + TOP_MARGIN_BYTES;
	if (search->thread_pointer - sp < search->max_bytes)
		return search->thread_pointer;
	record->flags |= SAMPLE_TOP_GUESSED;
	if (search->hinted_bytes)
		return sp + search->hinted_bytes;
	/* Until the daemon has looked, a thread with large frames is likelier than a coroutine. */
	return sp + (search->thread_pointer - sp < THREAD_STACK_REACH ? search->max_bytes
								      : UNHINTED_STACK_BYTES);
}

/*
 * The stack pointer that a signal on the alternate stack interrupted, or 0. Its frame lies at a
 * fixed distance below the saved FPU state, whose size varies, and holds a pointer to that state.
 */
static __always_inline __u64 find_interrupted_sp(__u64 top)
{
	enum {
		FPU_ALIGNMENT = 64,
		MIN_FPU_BYTES = 512,
		MAX_FPU_BYTES = 12 * 1024,
		FPU_POINTER_BELOW = 224,
		SP_BELOW = 288,
	};
	for (int size = MIN_FPU_BYTES; size < MAX_FPU_BYTES; size += FPU_ALIGNMENT) {
		__u64 state = (top - size) & -(__u64)FPU_ALIGNMENT;
		if (user_word(state - FPU_POINTER_BELOW) == state)
			return user_word(state - SP_BELOW);
	}
	return 0;
}

/* A 32-bit thread's pointer is the base of its first thread-local segment. */
static __always_inline __u64 first_segment_base(struct task_struct *task)
{
	__u64 descriptor;
	bpf_core_read(&descriptor, sizeof(descriptor), &task->thread.tls_array);
	return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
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

/* Fills in the record's extents and goroutine. */
static __always_inline void find_stacks(struct task_struct *task, struct stack_search *search,
					struct sample_record *record)
{
	__u64 sp = record->registers[SAVED_SP];
	bool is_32_bit = record->flags & SAMPLE_32_BIT;
	__u64 thread_pointer = is_32_bit ? first_segment_base(task) : task->thread.fsbase;
	/* The child of a fork runs on the stack of the thread that forked. */
	if (task->pid != task->tgid || (task->flags & PF_FORKNOEXEC))
		search->thread_pointer = thread_pointer;
	if (thread_pointer && !is_32_bit)
		find_go_stacks(user_word(thread_pointer - 8), search, &record->goroutine);

	__u64 top = task->sas_ss_sp + task->sas_ss_size, interrupted_sp = 0;
	if (is_within(sp, task->sas_ss_sp, top))
		interrupted_sp = find_interrupted_sp(top);
	else
		top = find_top(sp, search, record);
	set_extent(&record->stacks[STACK_INNER], sp, top, search->max_bytes);

	const struct sample_goroutine *goroutine = &record->goroutine;
	if (search->go_resume_sp &&
	    !is_within(interrupted_sp ?: sp, goroutine->stack_low, goroutine->stack_high))
		set_extent(&record->stacks[STACK_GOROUTINE], search->go_resume_sp,
			   goroutine->stack_high, search->max_bytes);
	if (interrupted_sp)
		set_extent(&record->stacks[STACK_OUTER], interrupted_sp,
			   find_top(interrupted_sp, search, record), search->max_bytes);
	else
		leave_out_middle(search, top, record);
}

/* No piece crosses a page, because a read that touches an absent page is zeroed whole. */
static __always_inline void copy_stack(struct task_struct *task, bool is_other,
				       struct bpf_dynptr *output, __u32 offset,
				       struct stack_extent *extent)
{
	__u64 address = extent->address, end = address + extent->size;
	__u64 first_page = address / STACK_PAGE_BYTES;
	for (int i = 0; i < MAX_PIECES && address < end; i++) {
		__u64 page = address / STACK_PAGE_BYTES - first_page;
		__u32 position = offset + (address - extent->address);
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
