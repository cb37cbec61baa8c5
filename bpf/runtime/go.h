/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds a Go thread's two stacks: its goroutine's, and the system stack on which C runs. */
#pragma once

#include "core/scratch.h"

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
	GO_FIRST_CURG_WORD_32 = 25,
	GO_N_CURG_WORDS = 4,
};

enum {
	GO_SIGNAL_STACK_BYTES = 32 * 1024,
	GO_MAX_START_BYTES = 192, /* of the system stack, when no C lies on it */
	MAX_G_OFFSET = 1024 * 1024,
	G_WORDS_PER_SAMPLE = 2048,
	N_G_SLOTS = 1024,
};

/* Where a process keeps its g, if the C linker has put it among other thread-local variables. */
struct g_slot {
	__u64 program; /* which run of which program */
	__u32 offset;  /* or how far the search has got */
	__u32 is_found;
};

/* Direct-mapped by pid. A stale or torn entry does no harm, since each g is checked. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, N_G_SLOTS);
	__type(key, __u32);
	__type(value, struct g_slot);
} g_slots SEC(".maps");

/* Until a search finds a g out of its usual place, other threads are spared the table's cache miss.
 */
static volatile bool has_unusual_g;

static __always_inline bool read_g(struct target target, __u64 address, bool is_32_bit,
				   struct go_g *g)
{
	if (!is_pointer(address))
		return false;
	if (!is_32_bit)
		return read_user(target, g, sizeof(*g), address) == 0;
	__u32 words[sizeof(*g) / sizeof(__u64)];
	if (read_user(target, words, sizeof(words), address))
		return false;
	for (unsigned i = 0; i < sizeof(words) / sizeof(*words); i++)
		((__u64 *)g)[i] = words[i];
	return true;
}

static __always_inline bool has_stack(const struct go_g *g)
{
	return g->stack_low < g->stack_high && g->stack_high - g->stack_low <= 1ULL << 31;
}

/*
 * Any word may be offered as @address: it is believed only if the g and its m point at each other.
 * Returns that m or 0, and leaves its system g in @g.
 */
static __always_inline __u64 find_m(struct target target, __u64 address, bool is_32_bit,
				    struct go_g *g)
{
	if (!read_g(target, address, is_32_bit, g) || !has_stack(g) || !g->m)
		return 0;
	__u64 m = g->m;
	return read_g(target, user_pointer(target, m, is_32_bit), is_32_bit, g) && has_stack(g) &&
			       g->m == m
		       ? m
		       : 0;
}

struct g_search {
	__u64 thread_pointer;
	struct g_slot slot;
};

/* For bpf_loop(), so 1 ends it. */
static long try_next_g_offset(__u32 index, void *context)
{
	(void)index;
	const struct target target = RUNNING_TASK;
	struct g_search *search = context;
	struct go_g g;
	__u64 word;
	search->slot.offset += sizeof(word);
	if (read_user(target, &word, sizeof(word),
		      arch_thread_local(search->thread_pointer, search->slot.offset))) {
		search->slot.offset = MAX_G_OFFSET;
		return 1;
	}
	search->slot.is_found = find_m(target, word, false, &g) != 0;
	return search->slot.is_found;
}

/*
 * How far from @thread_pointer the running thread's g would be. A program is searched once, a part
 * at a time, and only on a thread that has a signal stack of the size that Go gives to each of its
 * own.
 */
__noinline int find_g_offset(__u64 thread_pointer)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool may_search = thread_pointer && task->sas_ss_size == GO_SIGNAL_STACK_BYTES;
	if (!may_search && !has_unusual_g)
		return ARCH_USUAL_G_OFFSET;
	__u32 key = task->tgid;
	__u64 program = (task->group_leader->start_boottime + task->self_exec_id) ^ (__u64)key
											    << 40;
	key %= N_G_SLOTS;
	struct g_slot *slot = bpf_map_lookup_elem(&g_slots, &key);
	if (!slot)
		return ARCH_USUAL_G_OFFSET;
	struct g_search search = { thread_pointer, *slot };
	if (search.slot.program != program)
		search.slot = (struct g_slot){ .program = program };
	if (may_search && !search.slot.is_found && search.slot.offset < MAX_G_OFFSET) {
		bpf_loop(G_WORDS_PER_SAMPLE, try_next_g_offset, &search, 0);
		*slot = search.slot;
		if (search.slot.is_found && search.slot.offset != ARCH_USUAL_G_OFFSET)
			has_unusual_g = true;
	}
	return search.slot.is_found ? (int)search.slot.offset : ARCH_USUAL_G_OFFSET;
}

/* Returns whether @m is working for a goroutine, and leaves that in @g. */
static __always_inline bool find_goroutine(struct target target, __u64 m, bool is_32_bit,
					   struct go_g *g)
{
	for (int i = 0; i < GO_N_CURG_WORDS; i++) {
		__u64 offset =
			is_32_bit ? 4 * (GO_FIRST_CURG_WORD_32 + i) : 8 * (GO_FIRST_CURG_WORD + i);
		__u64 current = user_pointer(target, m + offset, is_32_bit);
		if (read_g(target, current, is_32_bit, g) && g->m == m && g->saved_g == current)
			return true;
	}
	return false;
}

/* Until Go 1.25, the word before it was one that is only ever 0 or 1. */
static __always_inline __u64 read_saved_link(struct target target, const struct go_g *g)
{
	const __u64 first = g->saved_g + sizeof(*g) + sizeof(__u64);
	__u64 link = user_word(target, first);
	return link > 1 ? link : user_word(target, first + sizeof(__u64));
}

static __always_inline void add_goroutine(struct target target, struct scratch *scratch,
					  const struct go_g *g, __u64 system_sp,
					  bool is_on_system_g)
{
	struct stack_search *search = &scratch->search;
	scratch->goroutine = g->saved_g;
	/* When Go moves a stack, it stores the new low end while the rest is still old. */
	bool is_moving =
		!has_stack(g) || is_within(search->system.low, g->stack_low, g->stack_high);
	__u64 low = is_moving ? g->saved_sp : g->stack_low, high = g->stack_high;
	/*
	 * A call into the vDSO leaves the goroutine's stack without saving its place, and a signal
	 * handler may have interrupted one.
	 */
	__u64 reach = search->max_bytes - ARCH_RED_ZONE_BYTES;
	__u64 lowest = high - low > reach ? high - reach : low;
	search->coroutine =
		(struct known_stack){ low, high, is_on_system_g ? g->saved_sp : lowest };
	if (search->system.high - system_sp > GO_MAX_START_BYTES)
		search->system.left_at = system_sp;

	struct section_head *section =
		begin_section(scratch, SECTION_GOROUTINE, sizeof(struct sample_goroutine));
	if (!section)
		return;
	*(struct sample_goroutine *)(section + 1) = (struct sample_goroutine){
		low,	     high,	g->saved_sp,
		g->saved_pc, system_sp, ARCH_HAS_LINK_REGISTER ? read_saved_link(target, g) : 0
	};
	section->size = sizeof(struct sample_goroutine);
	end_section(scratch, section);
}

static __always_inline int go_walk_in(struct target target, struct scratch *scratch,
				      const struct runtime_config *config)
{
	if (!scratch)
		return 0;
	const __u64 *registers = scratch->record.registers;
	bool is_32_bit = scratch->record.flags & SAMPLE_32_BIT;
	__u64 thread_pointer = arch_thread_pointer(task_of(target), is_32_bit);
	struct go_g g;
	/* The usual place is one word from the thread pointer, whatever a word's size. */
	__u64 offset = config	   ? config->words[GO_G_OFFSET]
		       : is_32_bit ? ARCH_USUAL_G_OFFSET / 2
				   : 0;
	__u64 address =
		offset ? arch_current_g(target, registers, thread_pointer, offset, is_32_bit) : 0;
	__u64 m = find_m(target, address, is_32_bit, &g);
	/* Even with @config, for a library may bring a second Go runtime. */
	if (!m && !is_32_bit) {
		offset = target.is_other ? ARCH_USUAL_G_OFFSET
					 : (__u32)find_g_offset(thread_pointer);
		address = arch_current_g(target, registers, thread_pointer, offset, false);
		m = find_m(target, address, false, &g);
	}
	if (!m)
		return 0;
	scratch->search.system = (struct known_stack){ g.stack_low, g.stack_high, 0 };
	__u64 system_sp = g.saved_sp;
	if (find_goroutine(target, m, is_32_bit, &g))
		add_goroutine(target, scratch, &g, system_sp,
			      address == user_pointer(target, m, is_32_bit));
	return 0;
}

__noinline int go_walk(struct scratch *scratch, const struct runtime_config *config)
{
	return go_walk_in(RUNNING_TASK, scratch, config);
}
