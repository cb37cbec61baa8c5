/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The maps through which the programs and the daemon talk. */
#pragma once

#include "abi/record.h"
#include "core/kernel_types.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, ARCH_MIN_PAGE_BYTES);
		});
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct sampler_cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sampler_control);
} controls SEC(".maps");

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define ONE_VALUE_MAP(name, value_type)           \
	struct {                                  \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(max_entries, 1);           \
		__type(key, __u32);               \
		__type(value, value_type);        \
	} name SEC(".maps")
// NOLINTEND(bugprone-macro-parentheses)

static __always_inline void *first_value(void *map)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(map, &key);
}

static __always_inline __u64 wakeup_flag(void *ring)
{
	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >=
			       bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}

/*
 * How many 64ths of a ring a sample may fill, so that a flood does not cost what is rare. The last
 * is for notes, each of which ends something that would otherwise go on.
 */
enum ring_share {
	SHARE_OF_GROWTH = 32,
	SHARE_OF_LOOKS = 32, /* whose notes are many */
	SHARE_OF_BUSY_EVENT = 48,
	SHARE_OF_EVENT = 56,
	SHARE_OF_TIMER = 63,
	WHOLE_RING = 64,
};

static __always_inline bool has_room(void *ring, enum ring_share share, __u32 size)
{
	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size <=
	       bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / WHOLE_RING * share;
}

static __always_inline void send_note(struct note_record *note)
{
	__u32 cpu_number = bpf_get_smp_processor_id();
	struct sampler_cpu *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
	void *ring = bpf_map_lookup_elem(&rings, &cpu_number);
	note->time_ns = bpf_ktime_get_boot_ns();
	if (cpu && (!ring || bpf_ringbuf_output(ring, note, sizeof(*note), wakeup_flag(ring))))
		__sync_fetch_and_add(&cpu->lost_notes, 1);
}
