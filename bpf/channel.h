/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The maps through which the programs and the daemon talk. */
#pragma once

#include "kernel_types.h"
#include "record.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, STACK_PAGE_BYTES);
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

/* How many eighths of a ring a sample may fill, so that a flood does not cost what is rare. */
enum ring_share {
	SHARE_OF_BUSY_EVENT = 6,
	SHARE_OF_EVENT = 7,
	SHARE_OF_TIMER = 8, /* and of notes */
};

static __always_inline bool is_share_used_up(void *ring, enum ring_share share)
{
	return share < SHARE_OF_TIMER &&
	       bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >=
		       bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 8 * share;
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
